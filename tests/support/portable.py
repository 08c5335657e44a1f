"""The packages that `make dist` leaves in dist/."""

import os
import shutil
import subprocess

from conftest import USERS_ENVIRONMENT
from support.running import ROOT

OUTSIDE = {k: v for k, v in USERS_ENVIRONMENT.items() if k not in ("PYTHONPATH", "ELIGO_LIBRARY")}


def said(*command, **variables):
    done = subprocess.run(command, capture_output=True, text=True, env=OUTSIDE | variables)
    return done.returncode, done.stdout, done.stderr


def output(*command, **variables):
    status, out, messages = said(*command, **variables)
    assert status == 0, out[-2000:] + messages[-2000:]
    return out


def built(pattern):
    return max((ROOT / "dist").glob(pattern), key=os.path.getmtime)


def unpacked(pattern, folder):
    shutil.unpack_archive(built(pattern), folder)
    [top] = folder.iterdir()
    return top
