"""The one runner of a `Schedule`: it allocates results and temporaries, and launches in turn."""

from collections.abc import Callable
from typing import Any

from cupyx_accel._model.arrays import Array
from cupyx_accel._model.plan import Schedule, buffers, own_operands
from cupyx_accel._runtime.gpu import gpu
from cupyx_accel._runtime.launcher import launcher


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
    launches = [
        (launcher(launch, device), [places[name] for name in operands or own])
        for launch, operands in steps
    ]
    allocators = list(map(cuda.allocator, results))
    sizes = [spec.byte_bounds[1] or 1 for spec in temporaries]

    def run(out: Array, *operands: Any) -> Any:
        made = [allocate() for allocate in allocators] if out is None else [out]
        table = [array.data.ptr for array in (*operands[:inputs], *made)]
        table += operands[inputs:]
        if sizes:
            stream = cuda.current_stream().ptr
            held = [cuda.scratch(size, stream) for size in sizes]
            table += [memory.ptr for memory in held]
        for launch, wanted in launches:
            launch(*map(table.__getitem__, wanted))
        return made[0] if len(made) == 1 else tuple(made)

    return run
