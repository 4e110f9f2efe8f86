"""`report`: the overrides, and a table of what they did."""

import contextlib
import sys
from collections.abc import Iterator
from typing import TextIO

from cupyx_accel._dispatch.tally import counting_calls
from cupyx_accel._overrides.switch import overrides, unpatched_seams


def _older_kernels() -> Iterator[str]:
    """Yield the program's names for kernels of CuPy's own class, which cannot be patched."""
    stock = getattr(sys.modules.get("cupy._core._reduction"), "ReductionKernel", None)
    names = list(vars(sys.modules["__main__"]).items())
    return (name for name, value in names if type(value) is stock and not name.startswith("_"))


@contextlib.contextmanager
def reporting(file: TextIO | None = None) -> Iterator[None]:
    """Count and time the calls, and print the table however the block ends."""
    with counting_calls(is_timed=True) as tally:
        try:
            yield
        finally:
            tally.stop()
            tally.notes += [
                f"{name} is not in the table: it was made before the overrides were on."
                for name in _older_kernels()
            ]
            tally.notes += [f"{name} is not patched: {why}." for name, why in unpatched_seams()]
            with contextlib.suppress(ValueError):  # the program may have closed it
                sys.stdout.flush()
            print(tally, file=file or sys.stderr)


@contextlib.contextmanager
def report(file: TextIO | None = None) -> Iterator[None]:
    """Turn the overrides on within a `with`, and end it with a table of the calls.

    For each function and accelerator the table has the calls of all threads, their time on the GPU,
    the line of yours that took most of it, and the reason if they were left to stock CuPy. No call
    waits for the GPU, but the end of the block does.

    Parameters
    ----------
    file : text file, optional
        Where to print the table. The default is standard error.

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
