"""The functions and methods that a statement may call while one of its temporaries is pending.

None of them writes to an array, unless it is given one beyond its leading arguments, as `out`.
"""

import math
import os
import weakref
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from cupyx_accel._statements.terms import NUMBER_TYPES


class Role(NamedTuple):
    """A function that gives a plain CuPy array, or a tuple of them."""

    arrays: int = 1  # So many leading arguments may be arrays.
    has_options: bool = True  # It may have other arguments than those.
    takes_temporaries: bool = False
    gives_temporaries: bool = False
    may_be_view: bool = False
    gives_tuple: bool = False
    alone: "Role | None" = None  # It has this role instead if it is given one argument.


def elementwise(arrays: int, has_options: bool = False) -> Role:
    return Role(arrays, has_options, takes_temporaries=True, gives_temporaries=True)


REDUCTION = Role(takes_temporaries=True)
WRITE = Role(2, has_options=False, takes_temporaries=True)  # an update or a store
INDEX = Role(2, has_options=False, takes_temporaries=True, may_be_view=True)
NONZERO = Role(has_options=False, takes_temporaries=True, gives_tuple=True)
ROLL = Role(gives_temporaries=True)
_READER, _VIEW = Role(), Role(may_be_view=True)
# Functions with this role give a number when their arguments are numbers.
ON_NUMBERS = Role(0, has_options=False)

# These functions and methods of CuPy only read their arguments. They are listed by role.
STOCK_FUNCTIONS = {
    Role(0): """arange linspace zeros ones full eye random.rand random.randn random.random
        random.normal random.uniform random.standard_normal""",
    _READER: """zeros_like ones_like real imag angle round around diff median sort argsort ravel
        reshape tile repeat fft.fft fft.ifft fft.fft2 fft.ifft2 fft.fftn fft.ifftn
        fft.rfft fft.irfft fft.rfft2 fft.irfft2 fft.fftshift fft.ifftshift asarray astype""",
    _VIEW: "transpose swapaxes moveaxis expand_dims squeeze broadcast_to flip",
    Role(2): "dot matmul outer inner vdot take take_along_axis",
}
STOCK_METHODS = {
    _READER: "copy ravel flatten reshape round repeat",
    _VIEW: "transpose swapaxes squeeze",
    Role(2): "dot take",
}

# Functions are keyed by id, since looking up a user's object by hash would run the user's code.
ROLES: dict[int, Role] = {}
# This maps the id of a NumPy function or ufunc to the name under which it looks for CuPy's.
NUMPY_NAMES: dict[int, str] = {}
_kept: list[Any] = []


def may_overwrite(arguments: int, keywords: tuple[str, ...]) -> bool:
    """Return whether a call could be `median`'s with `overwrite_input`, its fourth argument."""
    return "overwrite_input" in keywords or arguments - len(keywords) > 3


def is_stock(cupy: Any, function: Any) -> bool:
    """Return whether a function is CuPy's own or our override, and not somebody else's wrapper."""
    if type(function) is FunctionType:  # `functools.wraps` copies the names, but not the code
        return function.__code__.co_filename.startswith(os.path.dirname(cupy.__file__) + os.sep)
    is_compiled = type(function).__name__.endswith("function_or_method")
    owner = getattr(function, "__objclass__", function if is_compiled else type(function))
    return str(owner.__module__).partition(".")[0] in ("cupy", "cupyx_accel")


def assign(function: Any, role: Role, name: str = "") -> None:
    """Give a function its role. `name` is its name in `cupy`, if it has one."""
    if id(function) not in ROLES:
        try:
            weakref.finalize(function, ROLES.pop, id(function)).atexit = False
        except TypeError:  # it is built in, and must keep its id
            _kept.append(function)
        ROLES[id(function)] = role
    *path, last = name.split(".")
    namesake: Any = vars(getattr(np, path[0], np) if path else np).get(last)
    if isinstance(namesake, np.ufunc | type(np.sum)):
        NUMPY_NAMES[id(namesake)] = ".".join([*path, namesake.__name__])


def assign_stock(cupy: Any) -> None:
    for role, names in STOCK_FUNCTIONS.items():
        for name in names.split():
            *path, last = name.split(".")
            module = getattr(cupy, path[0]) if path else cupy
            if is_stock(cupy, getattr(module, last, None)):
                assign(getattr(module, last), role, name)
    for role, names in STOCK_METHODS.items():
        for name in names.split():
            if is_stock(cupy, method := getattr(cupy.ndarray, name)):
                assign(method, role)


for _function in (*NUMBER_TYPES, min, max, pow, round):
    assign(_function, ON_NUMBERS)
for _name, _function in vars(math).items():
    if callable(_function) and _name[0] != "_" and _name not in ("frexp", "modf"):
        assign(_function, ON_NUMBERS)
