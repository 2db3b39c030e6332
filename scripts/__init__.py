"""What ./dev and the CMake build run. Everything here works on a stock Python 3.9 or newer."""
