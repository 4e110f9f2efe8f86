"""Plans `top_k` from best.cu, a partition, merges, and the kernels of other families."""

import math
from typing import Any, NamedTuple, TypeAlias

from cupyx_accel._kernels.common.integers import (
    ceil_div,
    power_of_two_from,
    power_of_two_up_to,
)
from cupyx_accel._kernels.common.parameters import Fields, divisor
from cupyx_accel._kernels.common.source import THREADS, WARP_SIZE, Kernel
from cupyx_accel._kernels.common.steps import Operand, Steps, operands
from cupyx_accel._kernels.order import tuning
from cupyx_accel._kernels.order.network import largest_network, network_for
from cupyx_accel._kernels.order.partition import partition
from cupyx_accel._kernels.order.slices import Slices, slices_of
from cupyx_accel._kernels.order.sort import Sorted, sort_by_merging
from cupyx_accel._kernels.reduce import plan_reduction
from cupyx_accel._model import dtypes
from cupyx_accel._model.arrays import ArraySpec, replaced
from cupyx_accel._model.dtypes import DType
from cupyx_accel._model.formula import Formula, FormulaBuilder
from cupyx_accel._model.operators import Operator, Options
from cupyx_accel._model.plan import Device, Schedule
from cupyx_accel._model.requests.order import TopKRequest
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._ops.registry import REDUCTIONS

_Best: TypeAlias = tuple[Operand, Operand]  # values and positions


class _Shortlist(NamedTuple):
    """k groups of neighbours in each slice, which with its tail hold all the best elements."""

    groups: Operand
    size: int  # of a group


def _formula(operator: Operator, dtype: DType) -> Formula:
    operator, builder = operator.for_dtype(dtype), FormulaBuilder()
    results = operator.apply(
        builder.input(dtype), operator.resolve_dtypes(dtype, dtype, None), Options()
    )
    return Formula(builder.inputs, (), results, operator=operator)


def _item_bytes(slices: Slices) -> int:
    return 2 * max(slices.key_bytes, slices.bits // 8)


class _Planner:
    def __init__(self, request: TopKRequest, device: Device) -> None:
        (self.axis,) = request.axes
        self.k, self.is_largest = request.result_shape[self.axis], request.is_largest
        self.steps = Steps(device)
        self.ranking: Fields = {"ranking": -request.is_largest}
        self.busy_threads = tuning.BUSY_THREADS * device.multiprocessors

    def temporary(self, like: ArraySpec, length: int, dtype: DType) -> Operand:
        shape = replaced(like.shape, self.axis, length)
        return self.steps.temporary(shape, dtype, like.memory_order)

    def new_best(self, like: ArraySpec) -> _Best:
        return self.temporary(like, self.k, like.dtype), self.temporary(like, self.k, dtypes.INTP)

    def top_k(self, a: Operand, best: _Best, is_sorted: bool) -> None:
        slices, k = slices_of([self.axis], [a], best), self.k
        # Later slices have more operands, but none that spans more than these.
        length, largest = slices.length, largest_network(_item_bytes(slices))
        is_streamed = k <= tuning.MAX_STREAMED_K or length <= tuning.MAX_STREAMED_RUNS * k
        if k <= largest and length >= tuning.MIN_SHORTLIST_RATIO * k:
            self.keep_best(a, self.best_groups(a), best)
        elif k <= largest and is_streamed:
            self.keep_best(a, None, best)
        else:
            shortlist = None if k == length else self.best_elements(a)

            def sort_pieces(target: Any) -> None:
                self.keep_best(a, shortlist, target, piece=min(k, largest))

            if k <= largest or not is_sorted:
                sort_pieces(best)
                return
            held, end = (a.dtype, dtypes.INTP), Sorted(*best)
            sort_by_merging(self.steps, self.axis, sort_pieces, largest, held, end, self.is_largest)

    def best_groups(self, a: Operand) -> _Shortlist:
        """Rank the groups by their best elements. No other group can hold one of the k best."""
        spec, axis, k = a.spec, self.axis, self.k
        length, stride = spec.shape[axis], spec.strides[axis]
        size = min(math.isqrt(length // k), tuning.MAX_SHORTLIST // k, tuning.MAX_GROUP)
        size = max(power_of_two_up_to(size), tuning.MIN_GROUP)
        grouped = spec._replace(
            shape=replaced(spec.shape, axis, length // size, size),
            strides=replaced(spec.strides, axis, stride * size, stride),
        )
        delegates = self.temporary(spec, length // size, spec.dtype)
        function = "nanmax" if self.is_largest else "nanmin"
        formula = _formula(REDUCTIONS[function], spec.dtype)
        request = ReduceRequest(function, formula, (grouped,), grouped.shape, (axis + 1,))
        launch = plan_reduction(request, [delegates.spec], self.steps.device)
        strategy = f"the best of every {size} elements"
        self.steps.add(launch._replace(strategy=strategy), a, delegates)
        best = self.new_best(spec)
        self.top_k(delegates, best, is_sorted=False)
        return _Shortlist(best[1], size)

    def best_elements(self, a: Operand) -> _Shortlist:
        """List the positions of the k best as groups of one. Equal values keep their order."""
        positions = self.temporary(a.spec, self.k, dtypes.INTP)
        partition(self.steps, a, self.axis, self.k, self.is_largest, positions, "Positions")
        return _Shortlist(positions, 1)

    def keep_best(
        self, a: Operand, shortlist: _Shortlist | None, best: _Best, piece: int = 0
    ) -> None:
        """Sort the best entries, or with `piece`, all of them in pieces of that length."""
        inputs = [a, shortlist.groups] if shortlist else [a]
        slices, size = slices_of([self.axis], inputs, best), shortlist.size if shortlist else 1
        grouped = self.k * size if shortlist else 0
        entries = grouped + slices.length % size if shortlist else slices.length
        network = network_for(piece or self.k, _item_bytes(slices), tuning.RANKED_RUN_BYTES)
        pieces = ceil_div(entries, piece or entries)

        wanted = max(
            1 if slices.are_columns else tuning.STREAMING_ROW_THREADS,
            self.busy_threads // slices.number,
        )
        useful = ceil_div(piece or entries, network.items)
        threads = max(min(power_of_two_from(min(wanted, useful)), THREADS), network.lanes)
        fields: Fields = {
            **self.ranking,
            "group_bits": size.bit_length() - 1,
            "grouped": grouped,
            "entries": entries,
            "pieces": divisor(pieces, slices.bits),
            "piece_entries": piece or entries,
            "kept": piece or self.k,
            "lanes": network.lanes,
            "thread_bits": threads.bit_length() - 1,
        }
        arguments = slices.ranks[0], network.items, shortlist is not None
        slices.launch(
            self.steps,
            f"keeping the best {network.size} in registers",
            Kernel("order/best.cu", "KeepBest", arguments, slices.bits, reads=int(not shortlist)),
            fields,
            ceil_div(slices.number * pieces * threads, THREADS),
            network.shared_bytes if threads > WARP_SIZE else 0,
        )


def plan_top_k(request: TopKRequest, device: Device) -> Schedule:
    """Plan `top_k`. Each of the call's `SCALAR_FRACTIONS` scalars must equal `is_largest`."""
    planner, results = _Planner(request, device), request.new_results()
    if results[0].size:
        values, positions = operands("result", results)
        planner.top_k(Operand(("input", 0), request.a), (values, positions), request.is_sorted)
    return planner.steps.schedule(results)
