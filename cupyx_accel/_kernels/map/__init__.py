"""Maps, which are formulas with no reduction, and the plainest of them: copies and fills."""

from collections.abc import Sequence

from cupyx_accel._kernels.common import access
from cupyx_accel._kernels.common.traits import kernel_traits
from cupyx_accel._kernels.map import tuning
from cupyx_accel._kernels.map.transpose import plan_tiled_copy, plan_tiles
from cupyx_accel._kernels.map.walk import is_costly, plan_walk
from cupyx_accel._model.arrays import ArraySpec
from cupyx_accel._model.expressions import Constant, node
from cupyx_accel._model.formula import Formula, FormulaBuilder, copy_formula
from cupyx_accel._model.layout import advanced, map_layout
from cupyx_accel._model.operators import Usage
from cupyx_accel._model.plan import Launch
from cupyx_accel._model.requests.map import Shift


def _lies_across(source: ArraySpec, target: ArraySpec) -> bool:
    is_large = source.footprint >= tuning.MIN_TRANSPOSED_SIZE * source.dtype.itemsize
    return is_large and access.scatters_writes(source.broadcast_to(target.shape), target)


def plan_map(
    formula: Formula,
    inputs: Sequence[ArraySpec],
    outputs: Sequence[ArraySpec],
    purpose: str,
    *,
    in_place: bool = False,
    shifts: Sequence[Shift] = (),
) -> Launch:
    """Plan a formula with no fold. The outputs have one shape, which the inputs broadcast to.

    With `in_place`, an output may lie on an input, element for element.
    """
    traits = kernel_traits(formula, tuple([array.dtype for array in outputs]), Usage())
    layout, arrays = map_layout(inputs, outputs, shifts), (*inputs, *outputs)
    # Tiles overlap, so they compute some elements twice.
    if len(layout.axes) > 1 and not (in_place or shifts or is_costly(traits)):
        across = [k for k, array in enumerate(inputs) if _lies_across(array, outputs[0])]
        if across and len(inputs) == 1 and formula == copy_formula(inputs[0].dtype):
            return plan_tiled_copy(layout, inputs[0], outputs[0])
        if across:
            source = max(across, key=lambda k: inputs[k].footprint)
            return plan_tiles(traits, layout, source, purpose)
    return plan_walk(traits, arrays, layout, purpose)


def plan_copy(source: ArraySpec, target: ArraySpec, skipped: int = 0) -> Launch:
    """Plan a copy with a cast. The target starts `skipped` elements after its given address."""
    is_broadcast = source.footprint < target.size * source.dtype.itemsize
    repeats = is_broadcast and target.size >= tuning.MIN_TRANSPOSED_SIZE
    if not (skipped or repeats):
        return plan_map(copy_formula(source.dtype), [source], [target], "a copy")
    layout = map_layout([source], [target])
    layout = layout._replace(origin=advanced(layout.origin, (0, 1, 0), skipped))
    return plan_tiled_copy(layout, source, target)


def plan_fill(value: int, target: ArraySpec) -> Launch:
    formula = FormulaBuilder().formula(node(Constant(value), target.dtype))
    return plan_map(formula, [], [target], f"a fill with {value}")
