"""The stand-in for an array: it records what it can, and leaves the rest to the real array."""

import importlib
import math
import opcode
import operator
import re
import sys
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any, ClassVar, NoReturn

import numpy as np

from cupyx_accel._api.arguments import as_axes, resolve_axes
from cupyx_accel._api.call import request_of_call
from cupyx_accel._dispatch.operands import ARRAY_TYPES, cast_scalars, overlap
from cupyx_accel._fuse import ufuncs, values, views
from cupyx_accel._fuse.breaks import call_with_real_arrays
from cupyx_accel._fuse.errors import cannot_follow
from cupyx_accel._fuse.handles import Handle, can_stand_in_for
from cupyx_accel._fuse.stores import update
from cupyx_accel._fuse.values import UnfollowedError, derived
from cupyx_accel._model.arrays import LAZY, Overlap
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.operators import Operator
from cupyx_accel._ops import elementwise
from cupyx_accel._runtime.gpu import gpu

_CUPY_PREFIX = re.compile("^cupyx?_(scipy_)?(special_)?")  # of the names of its own ufuncs
_OPERATOR_OPCODES = {
    code
    for name, code in opcode.opmap.items()
    if re.fullmatch("(BINARY|COMPARE)_OP|.*MATRIX_MULTIPLY", name)
}
_STORE_OPCODES = {opcode.opmap.get(name) for name in ("STORE_SUBSCR", "STORE_SLICE")}
_OVERRIDING = "cupyx_accel._statements.", "cupyx_accel._overrides."
# Reading these gives no way to the memory.
_HARMLESS_ATTRIBUTES = ("strides", "device", "chunks", "chunksize", "npartitions")


def _callers_opcode() -> int:
    """Return the instruction that has led, perhaps through compiled code, to the asking method."""
    frame = sys._getframe(2)
    # An overridden operator of CuPy's passes the user's instruction on.
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_OVERRIDING):
        frame = frame.f_back
    return frame.f_code.co_code[frame.f_lasti]


class _UfuncHook:
    """NumPy asks the class for it. CuPy's operators ask the instance, and defer if it is None."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is None:
            return self._method
        return None if _callers_opcode() in _OPERATOR_OPCODES else partial(self._method, instance)


def _fact(get: Callable[[Any], Any]) -> Any:
    def refuse(self: Any, value: Any) -> NoReturn:
        raise cannot_follow(f"an assignment to .{get.__name__}")

    return property(get, refuse)


class StandIn(Handle):
    __slots__ = ()
    __hash__ = None  # type: ignore[assignment]
    # By name: NumPy's and CuPy's functions, and the methods of ufuncs, such as "add.reduce".
    _functions: ClassVar[dict[str, Callable[..., Any]]] = {}
    _short_cuts: ClassVar[dict[np.ufunc, Callable[..., Any]]] = {}

    def _real_class(self) -> type:
        if self._array is not None:
            return type(self._array)
        if self._value.place == LAZY:
            return sys.modules["dask.array"].Array  # type: ignore[no-any-return]
        return np.ndarray if self._value.place is None else gpu().cupy.ndarray

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks this. CuPy's `@` and `<` must hear the truth: they take no stand-in."""
        return StandIn if _callers_opcode() in _OPERATOR_OPCODES else self._real_class()

    @_fact
    def shape(self) -> Any:
        array = self._array
        return self._recording.decoded(self._value.shape) if array is None else array.shape

    @_fact
    def dtype(self) -> DType:
        return (self._value if self._array is None else self._array).dtype  # type: ignore[no-any-return]

    @property
    def ndim(self) -> int:
        return len((self._value if self._array is None else self._array).shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return int(self.dtype.itemsize)

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    def __len__(self) -> int:
        return len(views.hollow(self.shape))

    def _real(self, name: str, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        return call_with_real_arrays(self._recording, name, function, args, kwargs)

    def _read(self, name: str, function: Any, /, *args: Any) -> Any:
        return call_with_real_arrays(self._recording, name, function, args, {}, only_reads=True)

    def _call(self, name: str, followed: Any, original: Any, /, *args: Any, **kwargs: Any) -> Any:
        """`followed` is None or may decline: by NotImplemented, or by refusing its arguments."""
        result = NotImplemented
        if followed is not None and self._recording.thread is not None:
            try:
                result = followed(*args, **kwargs)
            except (TypeError, AttributeError, OverflowError):
                result = NotImplemented
        return self._real(name, original, *args, **kwargs) if result is NotImplemented else result

    def _apply(self, step: Any, *operands: Any) -> Any:
        if (result := self._recording.apply(step, *operands)) is NotImplemented:
            raise UnfollowedError("the arrays do not lie together, or are of the wrong kind")
        return result

    @classmethod
    def _follow_method(cls, name: str, followed: Callable[..., Any]) -> None:
        original = partial(_call_method, name)

        def method(self: StandIn, /, *args: Any, **kwargs: Any) -> Any:
            return self._call(name, followed, original, self, *args, **kwargs)

        setattr(cls, name, method)

    def _attribute(self, name: str) -> Any:
        described = getattr(self._real_class(), name)
        if callable(described) and not name.startswith("_"):
            return partial(self._real, name, partial(_call_method, name), self)
        if not (callable(described) or hasattr(described, "__get__")):
            return described
        if name in _HARMLESS_ATTRIBUTES:
            return self._read(f".{name}", getattr, self, name)
        return getattr(self._escaped_for(f".{name}"), name)

    def _escaped_for(self, operation: str) -> Any:
        self._recording.break_for(operation, [self])
        return self.escaped()

    def __array_namespace__(self, *, api_version: str | None = None) -> Any:
        return sys.modules["cupy"] if self._real_class().__module__ == "cupy" else np

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        return self._escaped_for("a conversion to NumPy").__array__(*args, **kwargs)

    def __cupy_get_ndarray__(self) -> Any:
        return self._escaped_for("a function of CuPy's")

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.escaped().__reduce_ex__(protocol)

    def __iter__(self) -> Iterator[Any]:
        self._recording.compute([self])
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        if not views.is_basic(index):
            return self._read("an index", operator.getitem, self, index)
        return views.view(
            self, operator.itemgetter(index), self._array is None and views.only_adds_axes(index)
        )

    def __setitem__(self, index: Any, new: Any) -> None:
        # NumPy's `shuffle` swaps the rows of what it takes for a list, and so would lose some.
        if _callers_opcode() not in _STORE_OPCODES and _overlap(self, new):
            raise cannot_follow("compiled code that moves an array's rows; pass it np.asarray(x)")
        can_store = self.is_recording() and self._real_class() in ARRAY_TYPES
        if not (can_store and self._store(index, new)):
            self._real("a store", operator.setitem, self, index, new)

    def _store(self, index: Any, new: Any) -> bool:
        recording, target = self._recording, self
        if type(index) is StandIn:
            return update(recording, self, (values.assigned_where,), index, new)
        if not views.is_basic(index):
            return False
        if not views.is_whole(index, self.ndim):
            recording.computed(self)
            if type(target := self[index]) is not StandIn:  # one element of a NumPy array
                return False
        # After `x[1:] += y`, Python stores that view into itself.
        is_itself = _overlap(target, new) is Overlap.SAME
        return is_itself or update(recording, target, (values.assigned,), new)

    def _ufunc(self, ufunc: Any, *operands: Any, out: Any = None, dtype: Any = None) -> Any:
        if type(out) is tuple:
            (out,) = out
        step, operands = ufuncs.step_of(ufunc, dtype, operands)  # type: ignore[assignment]
        if out is None:
            return self._recording.apply(step, *operands)
        is_done = update(self._recording, out, (ufuncs.into, step), *operands)
        return out if is_done else NotImplemented

    @_UfuncHook
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if not options and method == "__call__" and (short_cut := self._short_cuts.get(ufunc)):
            result = short_cut(*operands)
            if result is not NotImplemented:
                return result
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        if name in elementwise.UFUNCS:
            return self._call(name, partial(self._ufunc, ufunc), ufunc, *operands, **options)
        followed = self._functions.get(name)
        return self._call(name, followed, getattr(ufunc, method), *operands, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        name, is_plain = function.__name__, function.__module__ in ("numpy", "numpy.linalg")
        followed = self._functions.get(name) if is_plain else None
        return self._call(name, followed, function, *args, **kwargs)

    def __cupy_override_elementwise_kernel__(self, kernel: Any, *args: Any, **kwargs: Any) -> Any:
        name, ufunc = _meaning_of(kernel.name, isinstance(kernel, sys.modules["cupy"].ufunc))
        if ufunc is None:
            followed = self._functions[name] if name == "where" else None
            return self._call(name, followed, kernel, *args, **kwargs)
        if not kwargs and len(args) == ufunc.nin and (short_cut := self._short_cuts.get(ufunc)):
            result = short_cut(*args)
            if result is not NotImplemented:
                return result

        def followed_ufunc(*args: Any, out: Any = None, **options: Any) -> Any:
            return self._ufunc(ufunc, *args[: ufunc.nin], out=args[ufunc.nin :] or out, **options)

        return self._call(name, followed_ufunc, kernel, *args, **kwargs)

    def __cupy_override_reduction_kernel__(
        self, kernel: Any, axis: Any, dtype: Any, out: Any, keepdims: Any
    ) -> Any:
        return self._real(kernel.name, kernel, self, axis, dtype, out, keepdims)

    @_fact
    def T(self) -> Any:
        return views.view(self, operator.attrgetter("T"))

    @_fact
    def mT(self) -> Any:
        return views.view(self, operator.methodcaller("swapaxes", -1, -2))

    @property
    def real(self) -> Any:
        return views.complex_part(self, "real") if self.dtype.kind == "c" else self

    @real.setter
    def real(self, new: Any) -> None:
        self.real[...] = new

    @property
    def imag(self) -> Any:
        if self.dtype.kind == "c":
            return views.complex_part(self, "imag")
        return self._call("imag", self._functions["zeros_like"], np.imag, self)

    @imag.setter
    def imag(self, new: Any) -> None:
        self._real(".imag", setattr, self, "imag", new)

    def resize(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise cannot_follow("resize, which changes a shape in place")

    def is_recording(self) -> bool:
        return self._recording.thread is not None

    def computed(self) -> Any:
        self._recording.break_for("a function of cupyx_accel", [self])
        return self._array

    def escaped(self) -> Any:
        return self._recording.escaped(self)

    def beside(self, value: Any) -> Any:
        if self._recording.owns(value) or not (type(value) is StandIn or can_stand_in_for(value)):
            return value
        array = value.escaped() if type(value) is StandIn else value
        self._recording.expose(array)
        return StandIn(self._recording, None, array)

    def record(self, key: Any, out: Any, *operands: Any) -> Any:
        recording, (shapes, (_, *form)) = self._recording, key
        specs = tuple([each and (recording.coded(each[0]), *each[1:]) for each in shapes])
        try:
            scalars = derived(values.request_for, tuple(form), *specs).scalars
        except (TypeError, ValueError):
            request_of_call((key, out, operands))  # raises it with the real extents
            raise
        if not all(each.always_fits for each in scalars):
            operands = *operands[: -len(scalars)], *cast_scalars(operands[-len(scalars) :], scalars)
        results = self._apply((values.reduced, tuple(form), specs), *operands)
        if out is not None:
            out[...] = results[0]
        return results if results[1:] else results[0]

    def _folded(self, reducer: Operator, axis: Any, *ddof: Any) -> Any:
        """Return the results of an operator that has no public function, with the axes kept."""
        axes = resolve_axes(None if axis is None else as_axes(axis), self.ndim)
        return self._apply((values.folded, reducer, axes), self, *ddof)


@lru_cache(maxsize=1024)
def _meaning_of(kernel: str, is_ufunc: bool) -> tuple[str, Any]:
    """Return the name of a kernel of CuPy's, and NumPy's or SciPy's ufunc if that is recorded."""
    name, is_cupys = _CUPY_PREFIX.subn("", kernel)
    if not (is_cupys and is_ufunc):
        return f"the kernel {kernel}", None
    is_scipys = name in elementwise.UFUNCS and not hasattr(np, name)
    ufunc = getattr(importlib.import_module("scipy.special") if is_scipys else np, name, None)
    return name, ufunc if getattr(ufunc, "__name__", None) in elementwise.UFUNCS else None


def _overlap(target: StandIn, new: Any) -> Overlap:
    are_stored = type(new) is StandIn and new._array is not None and target._array is not None
    return overlap(target._array, [new._array]) if are_stored else Overlap.NONE


def _call_method(name: str, array: Any, /, *args: Any, **kwargs: Any) -> Any:
    return getattr(array, name)(*args, **kwargs)
