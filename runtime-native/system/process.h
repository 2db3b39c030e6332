// Running another program to its end.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace tk {

struct ProcessResult {
  enum class End : uint8_t { Exited, Signalled, Stopped };

  End end = End::Exited;
  int code = 0;  ///< The exit status, or the signal.
  std::string output;
  std::string errors;  ///< The first 64 KiB.

  bool succeeded() const { return end == End::Exited && code == 0; }
};

/// The child's standard input and output are files in memory. A tool that wants paths can open them by these names,
/// so nothing touches the disk.
inline constexpr const char* kChildInputPath = "/proc/self/fd/0";
inline constexpr const char* kChildOutputPath = "/proc/self/fd/1";

/// `command[0]` is a path. `shouldStop` is asked several times a second; once it says yes, the child and its own
/// children are killed. Throws an Unavailable error when the program cannot be started. Safe on any thread.
ProcessResult runProcess(const std::vector<std::string>& command, std::string_view input,
                         const std::function<bool()>& shouldStop = {});

/// The `shouldStop` of this thread's calls that give none.
std::function<bool()>& threadShouldStop();

/// Milliseconds on a clock that never goes back.
double nowMs();

}  // namespace tk
