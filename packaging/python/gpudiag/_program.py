"""The gpudiag program that the wheel holds."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

PROGRAM = Path(__file__).resolve().parent / "bin" / "gpudiag"


def main() -> NoReturn:
    """Replaces this process with the program, which then gets its signals and gives its status."""
    # Python ignores these two, and the program would inherit that, as would one under `run`.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(PROGRAM, ["gpudiag", *sys.argv[1:]])
