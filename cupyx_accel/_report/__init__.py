"""`report`: where a program's time went, and what its author can do about it."""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import TextIO

from cupyx_accel._dispatch.tally import Tally, counting_calls
from cupyx_accel._model.errors import UnavailableError
from cupyx_accel._overrides.switch import overrides, unpatched_seams
from cupyx_accel._report import text
from cupyx_accel._report.advice import advice
from cupyx_accel._report.compiles import timing_compiles
from cupyx_accel._report.stopwatch import Stopwatch
from cupyx_accel._report.tracer import Tracer
from cupyx_accel._report.usage import Usage
from cupyx_accel._statements.bytecode import IS_UNDERSTOOD


def _older_kernels() -> Iterator[str]:
    """Yield the program's names for kernels of CuPy's own class, which cannot be patched."""
    stock = getattr(sys.modules.get("cupy._core._reduction"), "ReductionKernel", None)
    names = list(vars(sys.modules["__main__"]).items())
    return (name for name, value in names if type(value) is stock and not name.startswith("_"))


def _clock() -> tuple[Tracer | Stopwatch, str]:
    """Return the best clock, and what it would take to see every launch if this one does not."""
    with contextlib.suppress(ImportError):
        import cupy  # noqa: F401  (Its compiler is timed, and the overrides import it anyway.)
    try:
        return Tracer(), ""
    except UnavailableError as error:
        return Stopwatch(), str(error)


def _parts(
    tally: Tally, usage: Usage, run: float, compiling: float, blindness: str
) -> Iterator[list[str]]:
    if usage.work:
        yield [*text.division(usage, run, compiling, blindness)]
        yield [*text.lines(usage, tally)]
    notes = [
        f"{name} is not in the table: it was made before the overrides were on."
        for name in _older_kernels()
    ]
    notes += [f"{name} is not patched: {why}." for name, why in unpatched_seams()]
    if usage.work and not IS_UNDERSTOOD:
        notes.append("No statement was fused, since that needs Python 3.12 to 3.14.")
    yield [*text.calls(tally, usage.work), *notes]
    if found := list(advice(usage, run, compiling)):
        yield ["cupyx_accel: what you can do", *(f"  - {each}" for each in found)]


@contextlib.contextmanager
def reporting(file: TextIO | None = None) -> Iterator[None]:
    """Count and time the calls, and print the report however the block ends."""
    clock, blindness = _clock()
    start = time.perf_counter()
    with counting_calls(clock.charging) as tally, timing_compiles(clock.compiling) as compiles:
        try:
            yield
        finally:
            try:
                # After a fault on the GPU this fails too, and the program's error matters more.
                with contextlib.suppress(RuntimeError):
                    clock.wait()
                run = 1e3 * (time.perf_counter() - start)
            finally:
                usage = clock.stop()
            with contextlib.suppress(AttributeError, OSError, ValueError):  # it may be gone
                sys.stdout.flush()
            parts = _parts(tally, usage, run, sum(compiles), blindness)
            print(*map("\n".join, parts), sep="\n\n", file=file or sys.stderr)


@contextlib.contextmanager
def report(file: TextIO | None = None) -> Iterator[None]:
    """Turn the overrides on within a `with`, and end it with a report of where the time went.

    The report divides the run into work on the GPU, compiling and waiting for the host. It lists
    your lines by their time, with what ran each and why anything was left to stock CuPy. To see
    work that does not reach this package, such as an FFT, it needs the `report` extra. No call
    waits for the GPU, but the end of the block does.

    Parameters
    ----------
    file : text file, optional
        Where to print the report. The default is standard error.

    Examples
    --------
    >>> import sys
    >>> with ca.report(sys.stdout):
    ...     total = ca.sum(np.arange(4))
    cupyx_accel: calls by function and accelerator
      function  accelerator  calls  why stock CuPy
      sum       numpy            1
    """
    with overrides(), reporting(file):
        yield
