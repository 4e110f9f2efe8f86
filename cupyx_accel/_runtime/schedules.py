"""Turns a `Schedule` into a runner, which takes the schedule's sizes at each call."""

import functools
from collections.abc import Callable
from operator import add, attrgetter
from typing import Any

from cupyx_accel._model.arrays import Array
from cupyx_accel._model.generated import compiled, picker
from cupyx_accel._model.plan import Schedule, buffers, own_operands
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.launcher import launcher

_address = attrgetter("data.ptr")


@functools.lru_cache(maxsize=1024)
def _single_launch(
    inputs: int, scalars: int, places: tuple[int, ...]
) -> Callable[..., Callable[..., Any]]:
    """Return what makes the runner of one launch, which takes the operands at these places.

    Each operand is spelled out, since a loop over them would show in a small call.
    """
    arrays, numbers = [f"a{k}" for k in range(inputs)], [f"s{k}" for k in range(scalars)]
    words = [*(f"{name}.data.ptr" for name in (*arrays, "out")), *numbers]
    return compiled(
        f"""def make(launch, allocate):
            def run(sizes, out, {", ".join(arrays + numbers)}):
                (shape,), (grid,), _, _ = sizes
                if out is None:
                    out = allocate(shape)
                launch(grid, {", ".join(words[place] for place in places)})
                return out
            return run""",
        "<the runner of one launch>",
    )


def schedule_runner(
    schedule: Schedule, inputs: int, scalars: int, device: int
) -> Callable[..., Any]:
    """Return `run(sizes, out, *inputs, *scalars)`. If `out` is an array, it is the one result."""
    results, steps, temporaries = schedule
    cuda = gpu()
    allocators = list(map(cuda.allocator_like, results))
    own = own_operands(inputs, len(results), scalars)
    if len(results) == len(steps) == 1 and not (temporaries or steps[0].offsets):
        launch, names, _ = steps[0]
        make = _single_launch(inputs, scalars, tuple(map(own.index, names or own)))
        return make(launcher(launch, device), *allocators)

    places = {name: i for i, name in enumerate(own + buffers("temporary", len(temporaries)))}
    distinct = {id(step.launch): step.launch for step in steps}
    launchers = {key: launcher(launch, device) for key, launch in distinct.items()}
    launches = [
        (launchers[id(step.launch)], picker([places[name] for name in step.operands or own]))
        for step in steps
    ]

    def run(sizes: Any, out: Array, *operands: Any) -> Any:
        shapes, grids, all_offsets, temporary_bytes = sizes
        made = [out]
        if out is None:
            made = [allocate(shape) for allocate, shape in zip(allocators, shapes, strict=True)]
        table = [*map(_address, (*operands[:inputs], *made)), *operands[inputs:]]
        if temporary_bytes:
            stream = cuda.current_stream().ptr
            held = [cuda.scratch(size, stream) for size in temporary_bytes]
            table += [memory.ptr for memory in held]
        for (launch, pick), grid, offsets in zip(launches, grids, all_offsets, strict=True):
            picked = pick(table)
            if offsets:
                picked = *map(add, picked, offsets), *picked[len(offsets) :]
            launch(grid, *picked)
        return made[0] if len(made) == 1 else tuple(made)

    return run
