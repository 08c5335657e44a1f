"""The GPU plug-in's devices, and a made-up card."""

import os

import pytest

from support.running import BUILD, eligo

DEVICES = eligo("info")["runtime"]["devices"][1:]
NEEDED_DEVICES = os.environ.get("ELIGO_NEEDED_DEVICES", "").split()
needs_plugin = pytest.mark.skipif(
    not (DEVICES or NEEDED_DEVICES), reason="this build has no GPU plug-in"
)
NO_REAL_GPU = {"CUDA_VISIBLE_DEVICES": "", "GGML_VK_VISIBLE_DEVICES": ""}


def bad_driver(**settings):
    """An environment in which tests/probe/bad_driver.c has these settings."""
    named = {f"BAD_DRIVER_{name.upper()}": str(value) for name, value in settings.items()}
    preloaded = {"LD_PRELOAD": str(BUILD / "tests" / "libbad_driver.so")}
    return os.environ | preloaded | named


def card(**settings):
    """The same, with ggml's CPU device as the only GPU, which is called Card0."""
    return bad_driver(**{"card": "discrete", "api": "CUDA"} | settings) | NO_REAL_GPU
