"""Reading the report's table, for tests of all but elementwise calls."""

import sys

from cupyx_accel._report import text

_COPIES = (
    "a statement",
    "a store",
    "a store through a mask",
    "an index by a mask",
    "nonzero",
    "astype",
    "clip",
    "concatenate",
    "copy",
    "fill",
    "roll",
    "where",
)


def _is_elementwise(line):
    cupy, function = sys.modules.get("cupy"), line.strip().partition("  ")[0]
    modules = cupy, sys.modules.get("cupyx.scipy.special")
    kinds = (type(getattr(module, function, None)).__name__ for module in modules)
    return function in _COPIES or "ufunc" in kinds


def table_of(tally):
    return "\n".join(text.calls(tally))


def lines_of(tally):
    return [line for line in table_of(tally).splitlines()[2:] if not _is_elementwise(line)]
