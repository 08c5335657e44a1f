"""Marks for single cases of a test. pyproject.toml says what each marker means."""

import pytest

from support.running import ISAS


def thorough(*values):
    """A case that only `.ci/run thorough` runs."""
    return pytest.param(*values, marks=pytest.mark.thorough)


def thorough_except(values, *quick):
    """The values as cases, of which `make test` runs the quick ones alone."""
    assert set(quick) <= set(values)
    return [value if value in quick else thorough(value) for value in values]


# Plain C is slow, and AVX-VNNI differs from AVX2 in its matmuls alone.
mostly_on_common_isas = pytest.mark.parametrize(
    "isa", thorough_except(ISAS, "avx2", "avx512", "neon"), indirect=True
)
