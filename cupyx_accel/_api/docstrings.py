"""The text that the public functions' docstrings share."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])

# For each parameter, and for `returns`: the type, a colon, and the meaning.
_ARRAY = "array_like: A CuPy, NumPy or Dask array, or what NumPy can read as an array."
_COMMON = {
    "a": _ARRAY,
    "x": _ARRAY,
    "out": "array: Where to put the result, which is cast to its dtype. It may overlap an input.",
    "keepdims": "bool: Whether the reduced axes stay, with length 1.",
    "ddof": "float: The divisor is the number of elements less this.",
}

REDUCTION = _COMMON | {
    "axis": "int or tuple of int: The axes to reduce. None means all.",
    "dtype": "dtype: That of the result, and of the elements as they are taken in. By default, "
    "NumPy's.",
    "initial": "scalar: One more element for every result.",
    "where": "array_like of bool: The elements to take. It broadcasts to `a`.",
    "mean": "array_like: The means, if they are known, as `keepdims` would give them.",
    "correction": "float: The array API's name for `ddof`. Give only one of the two.",
    "returns": "array: Without the reduced axes. With none left, a CuPy array is 0-d, and NumPy's "
    "a scalar.",
}

POSITION = REDUCTION | {
    "axis": "int: The axis to search along. None means the flattened array.",
    "returns": "array of intp: The indices, without the reduced axis.",
}

SCAN = _COMMON | {
    "axis": "int: The axis to scan along. None means the flattened array.",
    "dtype": REDUCTION["dtype"],
    "reverse": "bool: Whether to scan from the far end.",
    "exclusive": "bool: Whether each result leaves its own element out, so that the first is the "
    "identity.",
    "returns": "array: Of the shape of the input, or flat if `axis` is None.",
}


def _entry(heading: str, meaning: str) -> str:
    return f"{heading}\n{textwrap.indent(textwrap.fill(meaning, 76), '    ')}"


def documented(shared: Mapping[str, str], /, **own: str) -> Callable[[_Function], _Function]:
    """Return a decorator that puts the sections "Parameters" and "Returns" after the summary."""
    texts = {name: text.split(": ", 1) for name, text in {**shared, **own}.items()}

    def add_sections(function: _Function) -> _Function:
        summary, _, rest = (inspect.getdoc(function) or "").partition("\n\n")
        lines = [summary, "", "Parameters", "----------"]
        for name, parameter in inspect.signature(function).parameters.items():
            kind, meaning = texts[name]
            optional = "" if parameter.default is parameter.empty else ", optional"
            lines.append(_entry(f"{name} : {kind}{optional}", meaning))
        lines += ["", "Returns", "-------", _entry(*texts["returns"]), "", rest]
        function.__doc__ = "\n".join(lines)
        return function

    return add_sections
