"""A scan on the host."""

from typing import Any

import numpy as np

from cupyx_accel._backends.host.delivery import copy_like, deliver
from cupyx_accel._model.arrays import Array
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.operators import State
from cupyx_accel._model.requests.scan import ScanRequest
from cupyx_accel._ops.evaluation import Operands, chunk_of, evaluate, finalize
from cupyx_accel._ops.recurrences import StateScan


def scan_on_host(request: ScanRequest, out: Array, *operands: Any) -> Any:
    formula, shape = request.formula, request.result_shape
    (fold,) = formula.folds
    if isinstance(fold.reducer, StateScan):
        return _scan_by_states(request, fold.reducer, Operands.split(formula, operands))
    reducer = request.reducer
    chunk = chunk_of(fold, Operands.split(formula, operands), request.shape, request.axes)
    dtype = reducer.carry_dtype(fold.element)
    identity = reducer.identity(dtype)
    values = chunk.values if chunk.where is True else np.where(chunk.where, chunk.values, identity)
    values = values.reshape(-1) if request.flattens else values

    if formula.is_partial:
        return _states(request, values, dtype)

    result = np.empty_like(values, dtype, "K" if request.order == "K" else "C", shape=shape)
    source, target = (np.moveaxis(array, request.result_axis, -1) for array in (values, result))
    if request.reverse:
        source, target = source[..., ::-1], target[..., ::-1]
    if request.exclusive or request.include_initial:
        target[..., :1] = identity
        target = target[..., 1:]
        source = source[..., : target.shape[-1]]
    with np.errstate(all="ignore"):
        reducer.accumulate(source, target, fold.element)
    return deliver(result, formula.result_dtypes[0], shape, out)


def _states(request: ScanRequest, values: Array, dtype: DType) -> State:
    """Return the states of a Dask chunk, which is always scanned forwards and inclusively."""
    axis = request.result_axis
    with np.errstate(all="ignore"):
        states = request.reducer.accumulate_states(np.moveaxis(values, axis, -1), dtype)
    return tuple(np.moveaxis(field, -1, axis) for field in states)


def _scan_by_states(request: ScanRequest, reducer: StateScan, operands: Operands) -> Any:
    formula, axis, step = request.formula, request.result_axis, -1 if request.reverse else 1
    with np.errstate(all="ignore"):
        whole = (
            np.broadcast_to(x, request.shape) for x in evaluate(formula.folds[0].operands, operands)
        )
        states = reducer.running_states(*(np.moveaxis(x, axis, -1)[..., ::step] for x in whole))
        states = tuple(np.moveaxis(field[..., ::step], -1, axis) for field in states)
        if formula.is_partial:
            return states
        (values,) = finalize(formula, [states], operands)
    return copy_like(values, operands.inputs[0])
