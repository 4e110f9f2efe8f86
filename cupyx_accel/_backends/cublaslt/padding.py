"""A large half-precision product whose rows are not whole packs runs on copies padded with zeros.

cuBLASLt's fast kernels need aligned rows. Its others are several times slower, which costs more
than the copies do.
"""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from cupyx_accel._backends.base import Plan, Refusal, Runner
from cupyx_accel._kernels.common.integers import round_up
from cupyx_accel._kernels.map import plan_copy, plan_fill
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import MAX_ALIGNMENT, Array, ArraySpec, Overlap, packed
from cupyx_accel._model.plan import Launch
from cupyx_accel._model.requests.matmul import Gemm, MatmulRequest, Matrix
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.launcher import launcher

# With an extent shorter than this, a copy takes longer than it saves.
MIN_EXTENT = 256
# With fewer multiplications than this, the launches of the copies take longer than they save.
MIN_PRODUCTS = 5 * 10**9
# From this many multiplications, a product with unaligned rows leaves its ReLU to a pass.
MIN_UNFUSED_PRODUCTS = 2 * 10**8
_PACK = MAX_ALIGNMENT // 2


class _Padded(NamedTuple):
    spec: ArraySpec
    fill: Launch
    copy: Launch


def _is_aligned(array: ArraySpec, matrix: Matrix) -> bool:
    distance = matrix.leading_dimension or matrix.transposed.leading_dimension
    return array.alignment == MAX_ALIGNMENT and distance is not None and distance % _PACK == 0


def _unaligned_products(request: MatmulRequest, gemm: Gemm) -> int:
    """Return the multiplications of a half-precision product that misses the fast kernels."""
    rows, inner, columns = gemm.a.rows, gemm.a.columns, gemm.b.columns
    if not dtypes.is_half(request.dtype) or min(rows, inner, columns) < MIN_EXTENT:
        return 0
    is_aligned = _is_aligned(request.a, gemm.a) and _is_aligned(request.b, gemm.b)
    if is_aligned and inner % _PACK == columns % _PACK == 0:
        return 0
    return gemm.batch * rows * inner * columns


def gains_by_padding(request: MatmulRequest, gemm: Gemm) -> bool:
    has_one_b = request.b.ndim == 2 and gemm.batch == 1
    return has_one_b and _unaligned_products(request, gemm) >= MIN_PRODUCTS


def gains_by_fused_relu(request: MatmulRequest, gemm: Gemm) -> bool:
    """Return whether to fuse ReLU. For unaligned rows, kernels that keep NaN lose to a pass."""
    return _unaligned_products(request, gemm) < MIN_UNFUSED_PRODUCTS


def _widened(array: ArraySpec, axes: int) -> ArraySpec:
    """Return the array's spec in C order, with its last `axes` axes padded to whole packs."""
    shape = *array.shape[:-axes], *(round_up(extent, _PACK) for extent in array.shape[-axes:])
    return packed(shape, array.dtype, array.device)


def _padded(array: ArraySpec, axes: int, is_aligned: bool = True) -> _Padded | None:
    spec = _widened(array, axes)
    if is_aligned and spec.shape == array.shape:
        return None
    return _Padded(spec, plan_fill(0, spec), plan_copy(array, spec._replace(shape=array.shape)))


def plan_padded(
    request: MatmulRequest, gemm: Gemm, plan_product: Callable[[MatmulRequest], Plan | Refusal]
) -> Plan | Refusal:
    addend, result = request.addend_array, request.new_result(request.dtype)
    has_columns = addend is not None and addend.shape[-1:] == result.shape[-1:]
    operands = {
        "a": _padded(request.a, 1, _is_aligned(request.a, gemm.a)),
        "b": _padded(request.b, 2, _is_aligned(request.b, gemm.b)),
        "addend": _padded(addend, 1) if addend is not None and has_columns else None,
    }
    changes: dict[str, Any] = {name: each.spec for name, each in operands.items() if each}
    wide, crop = _widened(result, 1), None
    if wide.shape != result.shape:
        crop = plan_copy(wide._replace(shape=result.shape), request.out or result)
        changes |= {"result_shape": wide.shape, "out": wide, "overlap": Overlap.NONE}
    product = plan_product(dataclasses.replace(request, **changes))
    if isinstance(product, Refusal):
        return product

    paddings = tuple(
        each and (each.spec, each.fill.grid, each.copy.grid) for each in operands.values()
    )
    sizes = product.sizes, paddings, crop and (wide, result.shape, crop.grid)
    prepare = partial(_runner, result, product, list(operands.values()), crop)
    plan = Plan(f"copies padded with zeros, then {product.strategy}", prepare, sizes)
    return Plan(plan.strategy, plan.runner) if product.sizes is None else plan


def _runner(
    result: ArraySpec, product: Plan, operands: list[_Padded | None], crop: Launch | None
) -> Runner:
    device, cuda, prepared = result.device, gpu(), product.prepare()
    assert device is not None
    launchers = [
        each and (launcher(each.fill, device), launcher(each.copy, device)) for each in operands
    ]
    copy_result, allocate = crop and launcher(crop, device), cuda.allocator_like(result)

    def padded(array: Array, launches: Any, sizes: Any) -> Array:
        if launches is None:
            return array
        (fill, copy), (spec, fill_grid, copy_grid) = launches, sizes
        target = cuda.temporary(spec)
        fill(fill_grid, target.data.ptr)
        copy(copy_grid, array.data.ptr, target.data.ptr)
        return target

    def run(sizes: Any, out: Array, a: Array, b: Array, addend: Any, *factors: Any) -> Array:
        product_sizes, paddings, cropping = sizes
        multiply = prepared if product_sizes is None else partial(prepared, product_sizes)
        arrays = map(padded, (a, b, addend), launchers, paddings)
        if copy_result is None:
            return multiply(out, *arrays, *factors)
        wide, shape, grid = cropping
        out = allocate(shape) if out is None else out
        computed = multiply(cuda.temporary(wide), *arrays, *factors)
        copy_result(grid, computed.data.ptr, out.data.ptr)
        return out

    return run
