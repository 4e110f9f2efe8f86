"""The few calls of oneDNN 3 that a fused float32 product needs, through ctypes."""

import ctypes
import ctypes.util
import functools
import os
import sys
import weakref
from collections.abc import Iterator
from ctypes import POINTER, byref, c_float, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from cupyx_accel._model.errors import UnavailableError
from cupyx_accel._model.requests.matmul import Gemm, Matrix

_ADVICE = "install oneDNN 3, such as conda-forge's onednn"
_FILE_NAMES = {"win32": "dnnl.dll", "darwin": "libdnnl.3.dylib"}

_CPU, _IN_ORDER, _FLOAT32 = 1, 1, 3
# oneDNN gives the first of these statuses for matrices of a stack that interleave or overlap.
_INVALID_ARGUMENTS, _UNIMPLEMENTED = 2, 3
_SOURCE, _WEIGHTS, _BIAS, _DESTINATION = 1, 33, 41, 17
# Each activation has an algorithm and an alpha. oneDNN's ReLU is left out, since that turns NaN
# into 0.
ACTIVATIONS = {"gelu": (49, 0.0), "gelu_tanh": (43, 0.0), "silu": (44, 1.0)}

_Dimensions = c_int64 * 12


class _Argument(ctypes.Structure):
    _fields_ = (("role", c_int), ("memory", c_void_p))


_NEW = POINTER(c_void_p)
_SIGNATURES: dict[str, list[Any]] = {
    "engine_create": [_NEW, c_int, c_size_t],
    "stream_create": [_NEW, c_void_p, ctypes.c_uint],
    "stream_wait": [c_void_p],
    "memory_desc_create_with_strides": [_NEW, c_int, _Dimensions, c_int, _Dimensions],
    "memory_create": [_NEW, *[c_void_p] * 3],
    "memory_set_data_handle": [c_void_p, c_void_p],
    "post_ops_create": [_NEW],
    "post_ops_append_eltwise": [c_void_p, c_int, c_float, c_float],
    "primitive_attr_create": [_NEW],
    "primitive_attr_set_post_ops": [c_void_p, c_void_p],
    "matmul_primitive_desc_create": [_NEW, *[c_void_p] * 6],
    "primitive_create": [_NEW, c_void_p],
    "primitive_execute": [c_void_p, c_void_p, c_int, POINTER(_Argument)],
}
_SIGNATURES |= {
    f"{kind}_destroy": [c_void_p]
    for kind in (
        "stream",
        "memory_desc",
        "memory",
        "post_ops",
        "primitive_attr",
        "primitive_desc",
        "primitive",
    )
}


class NotSupportedError(RuntimeError):
    """oneDNN cannot describe the operands, or has no kernel for them."""


def _candidates() -> Iterator[str]:
    name = _FILE_NAMES.get(sys.platform, "libdnnl.so.3")
    yield name
    yield from (str(Path(sys.prefix, folder, name)) for folder in ("lib", "Library/bin"))
    yield from filter(None, [ctypes.util.find_library("dnnl")])


@functools.cache
def _library() -> ctypes.CDLL:
    """Load oneDNN 3, or raise UnavailableError. Every use goes through here."""
    errors = []
    for candidate in _candidates():
        try:
            library = ctypes.CDLL(candidate)
        except OSError as error:
            errors.append(error)
            continue
        library.dnnl_version.restype = POINTER(c_int * 3)
        if library.dnnl_version().contents[0] != 3:
            raise UnavailableError(f"{_spell_version(library)} is installed; {_ADVICE}")
        for name, argtypes in _SIGNATURES.items():
            getattr(library, f"dnnl_{name}").argtypes = argtypes
        return library
    raise UnavailableError(f"oneDNN cannot be loaded ({errors[0]}); {_ADVICE}")


def _spell_version(library: ctypes.CDLL) -> str:
    return "oneDNN {}.{}.{}".format(*library.dnnl_version().contents)


def version() -> str:
    return _spell_version(_library())


def _call(name: str, *arguments: Any) -> None:
    if status := getattr(_library(), f"dnnl_{name}")(*arguments):
        is_refusal = status in (_INVALID_ARGUMENTS, _UNIMPLEMENTED)
        error = NotSupportedError if is_refusal else RuntimeError
        raise error(f"dnnl_{name} failed with status {status}")


_first_user: int | None = None  # a process id


def is_inherited() -> bool:
    """Whether this process was forked from one that had used oneDNN.

    OpenMP's threads do not survive a fork, and oneDNN would wait for them for ever.
    """
    return _first_user not in (None, os.getpid())


@functools.cache
def _engine() -> c_void_p:
    global _first_user
    engine, _first_user = c_void_p(), os.getpid()
    _call("engine_create", byref(engine), _CPU, 0)
    return engine


class Matmul:
    """`activation(a @ b + bias)`. It serves one call at a time, on the thread that made it."""

    def __init__(self, gemm: Gemm, has_bias: bool, activation: str | None) -> None:
        operands = {_SOURCE: gemm.a, _WEIGHTS: gemm.b, _DESTINATION: gemm.result}
        if has_bias:
            operands[_BIAS] = gemm.addend._replace(rows=1)
        layouts = {role: self._layout(matrix, gemm.batch) for role, matrix in operands.items()}

        attributes = self._create("primitive_attr")
        if activation is not None:
            after = self._create("post_ops")
            _call("post_ops_append_eltwise", after, *ACTIVATIONS[activation], 0)
            _call("primitive_attr_set_post_ops", attributes, after)
        ordered = map(layouts.get, (_SOURCE, _WEIGHTS, _BIAS, _DESTINATION))
        description = self._create(
            "primitive_desc",
            _engine(),
            *ordered,
            attributes,
            constructor="matmul_primitive_desc_create",
        )
        self._primitive = self._create("primitive", description)
        self._stream = self._create("stream", _engine(), _IN_ORDER)
        arguments = [
            _Argument(role, self._create("memory", layout, _engine(), None))
            for role, layout in layouts.items()
        ]
        self._arguments = (_Argument * len(arguments))(*arguments)

    def _create(self, kind: str, *arguments: Any, constructor: str = "") -> c_void_p:
        made = c_void_p()
        _call(constructor or f"{kind}_create", byref(made), *arguments)
        finalizer = weakref.finalize(self, _call, f"{kind}_destroy", made)
        finalizer.atexit = False  # a later exit handler may still use it
        return made

    def _layout(self, matrix: Matrix, batch: int) -> c_void_p:
        shape, strides = (_Dimensions(*values) for values in matrix.as_stack(batch))
        return self._create(
            "memory_desc",
            3,
            shape,
            _FLOAT32,
            strides,
            constructor="memory_desc_create_with_strides",
        )

    def __call__(self, a: int, b: int, bias: int, result: int) -> None:
        addresses = {_SOURCE: a, _WEIGHTS: b, _BIAS: bias, _DESTINATION: result}
        for argument in self._arguments:
            _call("memory_set_data_handle", argument.memory, addresses[argument.role])
        _call(
            "primitive_execute",
            self._primitive,
            self._stream,
            len(self._arguments),
            self._arguments,
        )
        _call("stream_wait", self._stream)
