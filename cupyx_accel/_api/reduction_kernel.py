"""`ReductionKernel`. Importing this module imports CuPy, whose class it derives from."""

import functools
import importlib
from typing import Any

from cupyx_accel._api import bind_user_kernel
from cupyx_accel._api.arguments import as_listed_axes
from cupyx_accel._api.call import Call, run
from cupyx_accel._dispatch.operands import ARRAY_TYPES, bind_out, fingerprint
from cupyx_accel._dispatch.priority import current_priority
from cupyx_accel._dispatch.tally import count_left_to_original, timing_original
from cupyx_accel._model.arrays import Overlap
from cupyx_accel._model.user_code import Parameter, UserCode
from cupyx_accel._runtime.gpu import gpu

_cupy = gpu().cupy
_ndarray = _cupy.ndarray
ARRAY_TYPES.add(_ndarray)
_NO_TARGET: tuple[Any, Any, Overlap] = None, (), Overlap.NONE

# Not `cupy.ReductionKernel`, which the overrides may have taken.
StockKernel: Any = importlib.import_module("cupy._core._reduction").ReductionKernel

# Kernels that are built anew for each call, from the same source, then share their plans.
_interned = functools.lru_cache(maxsize=256)(UserCode)


def _parameters(infos: tuple[Any, ...], are_inputs: bool) -> tuple[Parameter, ...]:
    return tuple(
        Parameter(
            each.name,
            each.ctype if each.dtype is None else _cupy.dtype(each.dtype),
            not (each.raw or getattr(each, "core_shape", None)) and each.is_const == are_inputs,
        )
        for each in infos
    )


class ReductionKernel(StockKernel):  # type: ignore[misc]
    """A `cupy.ReductionKernel` whose calls go through the priority list.

    It is built and called as CuPy's is, and gives the same shapes, dtypes and errors. Our kernels
    run its C expressions where they surely mean the same; CuPy runs all else, and
    `explain(kernel, *args, **kwargs)` says why.
    """

    # Like CuPy's it has no `__dict__`, so its pickle holds nothing of ours but the class.
    __slots__ = ("_user_code",)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run the kernel. It takes `out`, `axis`, `keepdims` and `stream`, as CuPy's does."""
        result = self._attempt(args, kwargs)
        if result is not NotImplemented:
            return result
        with timing_original():
            return super().__call__(*args, **kwargs)

    def _attempt(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Return the result, or NotImplemented if the call is left to CuPy."""
        try:
            call = self.bind_call(*args, **kwargs)
        except TypeError as error:
            count_left_to_original(bind_user_kernel.function_name(self.name), str(error))
            return NotImplemented
        return run(call)

    def _describe(self) -> UserCode:
        expressions = self.map_expr, self.reduce_expr, self.post_map_expr, self.identity
        code = self._user_code = _interned(
            self.name,
            _parameters(self.in_params, are_inputs=True),
            _parameters(self.out_params, are_inputs=False),
            *map(str, (*expressions, self.reduce_type, self.preamble)),
            tuple(self.options),
        )
        return code

    def bind_call(
        self,
        *args: Any,
        out: Any = None,
        axis: Any = None,
        keepdims: Any = False,
        stream: Any = None,
    ) -> Call:
        """Return the call, as `explain` needs it too. Raises TypeError if it can have no key."""
        code = getattr(self, "_user_code", None)
        # The identity alone can be assigned to.
        if code is None or code.identity != self.identity:
            code = self._describe()
        if axis is not None and type(axis) is not int:
            axis = as_listed_axes(axis)

        target, outputs, overlap = _NO_TARGET
        if len(args) != self.nin or out is not None or stream is not None:
            args, given = args[: self.nin], args[self.nin :] + (() if out is None else (out,))
            outputs, overlap = self._bind_outputs(args, given, out, stream)
            target = given, stream
        types: list[type | None] = []
        arrays, scalars = [], []
        for value in args:
            if type(value) is _ndarray:
                types.append(None)
                arrays.append(value)
            else:
                types.append(type(value))
                scalars.append(value)
        if not arrays:
            raise TypeError("none of its inputs is a plain CuPy array")
        form = (
            current_priority(), bind_user_kernel.request, code, tuple(types),
            gpu().current_device(), axis, bool(keepdims), overlap,
        )  # fmt: skip
        key = (*map(fingerprint, arrays), *outputs), form
        return key, None, (target, *arrays, *scalars)

    def _bind_outputs(
        self, inputs: tuple[Any, ...], outputs: tuple[Any, ...], out: Any, stream: Any
    ) -> tuple[Any, Overlap]:
        """Return the outputs' fingerprints, and how they lie among all the arguments."""
        counts = (0, self.nout) if out is None else (1,) if self.nout == 1 else ()
        if len(inputs) != self.nin or len(outputs) not in counts:
            raise TypeError("it was given the wrong number of arguments")
        if not isinstance(stream, _cupy.cuda.Stream | _cupy.cuda.ExternalStream | None):
            raise TypeError("stream is not one of CuPy's")
        if any(type(each) is not _ndarray for each in outputs):
            raise TypeError("an output is not a plain CuPy array")
        overlap, others = Overlap.NONE, [each for each in inputs if type(each) is _ndarray]
        for each in outputs:
            if others:
                overlap = max(overlap, bind_out(each, *others)[2])
            others.append(each)
        return tuple(map(fingerprint, outputs)), overlap
