"""Finds the reductions that are only broadcast back into a map, and joins them with it."""

from typing import NamedTuple

from cupyx_accel._model.arrays import kept_shape
from cupyx_accel._model.expressions import Expression, Input, Scalar, node
from cupyx_accel._model.formula import Formula, with_leaves
from cupyx_accel._model.requests.fused import FusedRequest, Stage, View
from cupyx_accel._model.requests.map import MapRequest
from cupyx_accel._model.requests.reduce import ReduceRequest


class Chain(NamedTuple):
    """Reductions and the map that they feed, in the form that `plan_broadcast` takes."""

    reductions: list[Stage]
    phases: tuple[Formula, ...]
    whole: Stage  # with the map's formula and outputs, the reductions' axes, and all their operands


def _feeds_only(request: FusedRequest, stage: Stage, readers: list[Stage]) -> bool:
    """Return whether only the readers use the stage's outputs, and only slice by slice."""
    kept = kept_shape(stage.shape, stage.axes)
    uses = [
        other in readers and view.shape == kept
        for other in request.stages
        for view in other.inputs
        if view.array in stage.outputs
    ]
    return all(uses) and not any(view.array in stage.outputs for view in request.results)


def find_chain(request: FusedRequest, last: Stage) -> Chain | None:
    reductions: list[Stage] = []
    for stage in reversed(request.stages) if last.kind is MapRequest else ():
        fits = stage.kind is ReduceRequest and stage.shape == last.shape
        fits = fits and all(stage.axes == other.axes for other in reductions)
        if fits and _feeds_only(request, stage, [*reductions, last]):
            reductions.insert(0, stage)
    return _joined(request, reductions, last) if reductions else None


def _joined(request: FusedRequest, reductions: list[Stage], last: Stage) -> Chain:
    stages = [*reductions, last]
    carried = {
        array: dtype
        for stage in reductions
        for array, dtype in zip(stage.outputs, stage.formula.result_dtypes, strict=True)
    }
    # Views are compared and not hashed, which would pin their extents.
    views, view_dtypes = list[View](), []
    for stage in stages:
        for view, dtype in zip(stage.inputs, stage.formula.inputs, strict=True):
            if view.array not in carried and view not in views:
                views.append(view)
                view_dtypes.append(dtype)
    places = {array: i for i, array in enumerate(carried, len(views))}
    scalars = list(dict.fromkeys(place for stage in stages for place in stage.scalars))

    def renumbered(stage: Stage) -> list[Expression]:
        def operand(leaf: Expression) -> Expression:
            if isinstance(leaf.op, Input):
                view = stage.inputs[leaf.op.index]
                return node(Input(places.get(view.array) or views.index(view)), leaf.dtype)
            if isinstance(leaf.op, Scalar):
                return node(Scalar(scalars.index(stage.scalars[leaf.op.index])), leaf.dtype)
            return leaf

        return with_leaves(stage.formula.results, operand)

    def formula(results: list[Expression]) -> Formula:
        specs = tuple(request.scalars[place] for place in scalars)
        return Formula((*view_dtypes, *carried.values()), specs, tuple(results))

    def phase(stage: Stage) -> Formula:
        own = dict(zip(stage.outputs, renumbered(stage), strict=True))
        return formula([own.get(a) or node(Input(places[a]), t) for a, t in carried.items()])

    whole = reductions[0]._replace(
        formula=formula(renumbered(last)),
        inputs=(*views,),
        scalars=(*scalars,),
        outputs=last.outputs,
    )
    return Chain(reductions, tuple(map(phase, reductions)), whole)
