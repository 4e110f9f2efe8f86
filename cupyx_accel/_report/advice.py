"""What a user could change. Each piece of advice needs its cause to show in the measurements."""

from collections.abc import Iterator

import numpy as np

from cupyx_accel._dispatch.call_sites import Site
from cupyx_accel._report.chains import chains_of
from cupyx_accel._report.usage import Usage, Work, cost, total

# We advise on a cause that takes this share of the run, or a line with this share of all lines'
# time.
_RUN_SHARE, _LINE_SHARE = 0.25, 0.05
_MIN_LOOP_LAUNCHES = 1000


def _is_map(function: str) -> bool:
    return function == "a statement" or isinstance(vars(np).get(function), np.ufunc)


def _chains(work: list[Work]) -> Iterator[str]:
    ours = [each for each in work if each.row and each.row.accelerator == "native"]
    for path in sorted({each.site.path for each in ours}):
        for name, *statements in chains_of(path):
            maker, reader = (
                [each for each in ours if each.site.path == path and each.site.line in lines]
                for lines in statements
            )
            # Where a reduction took the time, the stored array is small.
            is_map = all(each.row and _is_map(each.row.function) for each in maker)
            if maker and reader and is_map and cost(maker) >= _LINE_SHARE * cost(work):
                yield (
                    f"{Site(path, statements[0].start)} stores `{name}` only for the next "
                    "statement to read. As one statement, or in a function under "
                    "`cupyx_accel.fuse`, the two would need no such array."
                )


def advice(usage: Usage, run: float, compiling: float) -> Iterator[str]:
    yield from _chains(usage.work)
    if compiling > _RUN_SHARE * run:
        yield "Compiled kernels are cached on disk, so the next run will wait less for them."
    launches = sum(each.launches for each in usage.work)
    if usage.short_gaps > _RUN_SHARE * run and launches >= _MIN_LOOP_LAUNCHES:
        mean = 1e3 * total(usage.work) / launches
        yield (
            f"The GPU often waits between launches, which last {mean:,.1f} microseconds on "
            "average. Larger batches, or a CUDA graph of the loop, would need fewer."
        )
    if total(each for each in usage.work if each.kernel.endswith("the host")) > _RUN_SHARE * run:
        yield "Copies between the host and the GPU take much of the run. Keep arrays on the GPU."
