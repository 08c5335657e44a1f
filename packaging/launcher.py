"""The `eligo` command of a portable wheel, whose program lies beside its libraries."""

import os
import signal
import subprocess
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).with_name("eligo") / "eligo"
    if sys.platform == "win32":  # which cannot replace a process
        signal.signal(signal.SIGINT, lambda *_: None)  # the program gets Ctrl-C too
        sys.exit(subprocess.call([f"{program}.exe", *sys.argv[1:]]))
    # Python ignores these, and the program would inherit that.
    for ignored in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(program, sys.argv)
