"""The one runner of a `Schedule`: it allocates results and temporaries, and launches in turn."""

from collections.abc import Callable
from operator import add, attrgetter, itemgetter
from typing import Any

from cupyx_accel._model.arrays import Array
from cupyx_accel._model.plan import Schedule, buffers, own_operands
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.launcher import launcher

_address = attrgetter("data.ptr")


def _picker(places: list[int], offsets: tuple[int, ...]) -> Callable[[list[Any]], Any]:
    """Return what takes these places from a list, as a sequence even if there is only one."""
    pick = itemgetter(*places) if places[1:] else itemgetter(slice(places[0], places[0] + 1))
    if not any(offsets):
        return pick

    def pick_and_shift(table: list[Any]) -> Any:
        picked = pick(table)
        return *map(add, picked, offsets), *picked[len(offsets) :]

    return pick_and_shift


def schedule_runner(
    schedule: Schedule, inputs: int, scalars: int, device: int
) -> Callable[..., Any]:
    """Return `run(out, *inputs, *scalars)`. If `out` is an array, it is the one result."""
    results, steps, temporaries = schedule
    cuda = gpu()
    if inputs == len(results) == len(steps) == 1 and steps[0].operands is None:
        launch, new_result = launcher(steps[0].launch, device), cuda.allocator(results[0])

        def run_one(out: Array, a: Array, *values: Any) -> Array:
            if out is None:
                out = new_result()
            if values:
                launch(a.data.ptr, out.data.ptr, *values)
            else:  # unpacking nothing shows in a small call
                launch(a.data.ptr, out.data.ptr)
            return out

        return run_one

    own = own_operands(inputs, len(results), scalars)
    places = {name: i for i, name in enumerate(own + buffers("temporary", len(temporaries)))}
    distinct = {id(step.launch): step.launch for step in steps}
    launchers = {key: launcher(launch, device) for key, launch in distinct.items()}
    launches = [
        (launchers[id(launch)], _picker([places[name] for name in operands or own], offsets))
        for launch, operands, offsets in steps
    ]
    allocators = list(map(cuda.allocator, results))
    sizes = [spec.byte_bounds[1] or 1 for spec in temporaries]

    if len(results) == len(steps) == 1 and not sizes:
        ((launch, pick),), (new_result,) = launches, allocators

        def run_single(out: Array, *operands: Any) -> Array:
            if out is None:
                out = new_result()
            launch(*pick([*map(_address, operands[:inputs]), out.data.ptr, *operands[inputs:]]))
            return out

        return run_single

    def run(out: Array, *operands: Any) -> Any:
        made = [allocate() for allocate in allocators] if out is None else [out]
        table = [*map(_address, (*operands[:inputs], *made)), *operands[inputs:]]
        if sizes:
            stream = cuda.current_stream().ptr
            held = [cuda.scratch(size, stream) for size in sizes]
            table += [memory.ptr for memory in held]
        for launch, pick in launches:
            launch(*pick(table))
        return made[0] if len(made) == 1 else tuple(made)

    return run
