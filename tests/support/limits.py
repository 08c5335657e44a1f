"""Caps on a command's memory and CPU time. A test under one says nothing of speed."""

import resource


def capped(megabytes, seconds=5):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20, megabytes << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))

    return {"preexec_fn": cap}
