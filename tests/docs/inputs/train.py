import sys

import script  # noqa: F401

assert sys.argv[1] == "--epochs"
