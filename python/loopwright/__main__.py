"""Hands the process over to the `loopwright` program, which lies in this package."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # `dataset train` comes back to Python for PyTorch.
    os.environ.setdefault("LOOPWRIGHT_PYTHON", sys.executable)
    os.execv(Path(__file__).with_name("loopwright"), ["loopwright", *sys.argv[1:]])


if __name__ == "__main__":
    main()
