"""From the key of a call of a user's `ReductionKernel` to its request, by CuPy's rules."""

import functools
from typing import Any, TypeAlias

import numpy as np

from cupyx_accel._api.arguments import Axes, resolve_axes
from cupyx_accel._dispatch import operands
from cupyx_accel._dispatch.operands import Fingerprint
from cupyx_accel._model.arrays import ArraySpec, Overlap, broadcast_shapes
from cupyx_accel._model.cuda_types import has_cuda_type
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.formula import Formula
from cupyx_accel._model.replay import Shapes
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._model.requests.user_kernel import UserKernelRequest, UserReduction
from cupyx_accel._model.user_code import Argument, Parameter, TypedCode, UserCode
from cupyx_accel._ops.user_doubts import doubt_about, overwrites_outputs
from cupyx_accel._ops.user_kernel import user_formula

# The fingerprint of a plain CuPy array, and the type of any other argument.
Kind: TypeAlias = Fingerprint | type

# Each takes registers for its offsets and its loads.
MAX_ARRAYS = 16


def request(
    code: UserCode, shapes: Shapes, types: tuple[type | None, ...], device: int, *options: Any
) -> UserKernelRequest:
    """`types` has None for each input that is an array. Any further shapes are of outputs.

    Bad arguments do not raise: they go to CuPy, which raises what it always did.
    """
    arrays = iter(shapes)
    inputs = tuple([kind or next(arrays) for kind in types])
    work: UserReduction | str
    try:
        work = _reduction(code, inputs, tuple(arrays), device, *options)
    except (TypeError, ValueError) as error:
        work = str(error)
    return UserKernelRequest(function_name(code.name), device, work)


def function_name(name: str) -> str:
    return f"ReductionKernel({name})"


def _reduction(
    code: UserCode,
    inputs: tuple[Kind, ...],
    outputs: tuple[Kind, ...],
    device: int,
    axis: Axes,
    keepdims: bool,
    overlap: Overlap,
) -> UserReduction:
    if overlap is not Overlap.NONE:
        raise ValueError("an output may share memory with another argument")
    pairs = list(zip(code.inputs, inputs, strict=True))
    arrays = [_array(each, kind, device) for each, kind in pairs if not isinstance(kind, type)]
    given = [_array(each, kind, device) for each, kind in zip(code.outputs, outputs, strict=False)]
    types = tuple([kind if isinstance(kind, type) else kind[2] for kind in inputs])
    typed, formula = _typed(code, types, tuple([spec.dtype for spec in given]))

    shape = broadcast_shapes(*(spec.shape for spec in arrays))
    if 0 in shape:
        raise ValueError("its arrays are empty")
    axes = resolve_axes(axis, len(shape), scalar_has_axis=False)
    reduction = ReduceRequest(
        function_name(code.name), formula, tuple(arrays), shape, axes, "C", keepdims=keepdims
    )
    for spec in given:
        operands.check_out_shape(spec, reduction.result_shape)
        if spec.may_overlap_itself:
            raise ValueError("an output has elements that may share memory with each other")
    return UserReduction(typed, reduction, tuple(given) or reduction.new_results())


def _array(parameter: Parameter, kind: Kind, device: int) -> ArraySpec:
    if isinstance(kind, type):
        raise TypeError(f"{parameter.name} is a {kind.__name__}, not a plain CuPy array")
    spec = operands.describe(kind, parameter.name)
    if spec.device != device:
        raise ValueError(f"{parameter.name} is not on the current device")
    return spec


@functools.lru_cache(maxsize=256)
def _typed(
    code: UserCode, inputs: tuple[DType | type, ...], outputs: tuple[DType, ...]
) -> tuple[TypedCode, Formula]:
    """`inputs` are the dtypes of arrays and the types of scalars; `outputs` those given."""
    if doubt := doubt_about(code):
        raise ValueError(doubt)
    if outputs and not overwrites_outputs(code):
        raise ValueError("its post-map may read or keep what an output held before")
    pairs = list(zip(code.inputs, inputs, strict=True))
    arrays = [(each, kind) for each, kind in pairs if not isinstance(kind, type)]
    scalars = [(each, kind) for each, kind in pairs if isinstance(kind, type)]
    if len(arrays) + len(code.outputs) > MAX_ARRAYS:
        raise ValueError(f"it has more than {MAX_ARRAYS} arrays")
    for each, kind in scalars:
        if kind not in (bool, int, float, complex) and not issubclass(kind, np.number | np.bool_):
            raise TypeError(f"{each.name} is a {kind.__name__}, not a plain CuPy array or a number")

    # Arrays alone decide the placeholders, and are never cast.
    placeholders: dict[str, DType] = {}
    for (name, wanted, _), dtype in (*zip(code.outputs, outputs, strict=False), *arrays):
        if dtype != (placeholders.setdefault(wanted, dtype) if isinstance(wanted, str) else wanted):
            raise TypeError(f"{name} has dtype {dtype}, which does not match its type {wanted}")

    def argument(parameter: Parameter) -> Argument:
        name, wanted, _ = parameter
        dtype = placeholders.get(wanted) if isinstance(wanted, str) else wanted
        if dtype is None or not has_cuda_type(dtype):
            raise TypeError(f"{name} has type {wanted}, which stands for no numeric dtype here")
        return Argument(name, dtype)

    typed = TypedCode(
        code,
        tuple(map(Argument._make, placeholders.items())),
        tuple([argument(each) for each, _ in arrays]),
        tuple([argument(each) for each, _ in scalars]),
        tuple(map(argument, code.outputs)),
    )
    fits = [_always_fits(kind, argument(each).dtype) for each, kind in scalars]
    return typed, user_formula(typed, fits)


def _always_fits(kind: type, dtype: DType) -> bool:
    return kind is dtype.type or (kind is float and dtype.kind == "f")
