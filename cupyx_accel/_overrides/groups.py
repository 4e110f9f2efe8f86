"""Segments, groups and bins under CuPy's names."""

from cupyx_accel._overrides.names import Replacement


def replacements() -> list[Replacement]:
    return []
