"""The parts of the report, as lines of text."""

import linecache
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator

from cupyx_accel._dispatch.tally import Row, Tally
from cupyx_accel._report.usage import Usage, Work, cost, idle, total

_MAX_LINES, _MAX_CODE_WIDTH, _MAX_RUNNERS = 15, 72, 3
_NUMBER_COLUMNS = frozenset(("calls", "launches", "GPU ms", "idle ms"))
_LIBRARIES = {
    "cuFFT": r"_fft|fft_",
    "cuBLAS": r"gem[mv]|nvjet|cutlass|cublas",
    "cuRAND": r"curand",
    "cuSPARSE": r"cusparse",
    "Thrust or CUB": r"^_Z.*(thrust|cub)",
}


def _justified(column: tuple[str, ...]) -> list[str]:
    justify = str.rjust if column[0] in _NUMBER_COLUMNS else str.ljust
    width = max(map(len, column))
    return [justify(cell, width) for cell in column]


def _aligned(table: list[list[str]]) -> Iterator[str]:
    """Yield the rows with aligned columns. Empty columns are left out, except for the last."""
    *columns, last = zip(*table, strict=True)
    columns = [*(each for each in columns if any(each[1:])), last]
    justified = map(_justified, columns)
    return (f"  {'  '.join(cells)}".rstrip() for cells in zip(*justified, strict=True))


def _grouped(work: Iterable[Work], key: Callable[[Work], Hashable]) -> list[list[Work]]:
    """Group the work by `key`, with the costliest group first."""
    groups = defaultdict(list)
    for each in work:
        groups[key(each)].append(each)
    return sorted(groups.values(), key=cost, reverse=True)


def _runner(work: Work) -> str:
    if work.row is not None:
        return f"{work.row.function} ({work.row.accelerator})"
    if work.kernel.startswith("cupy"):
        return f"{re.sub('^cupyx?_', '', work.kernel).partition('__')[0]} (stock CuPy)"
    libraries = (name for name, mark in _LIBRARIES.items() if re.search(mark, work.kernel))
    # A name in C++ is mangled, with its length before it.
    mangled = re.match(r"_ZN?(\d+)(.*)", work.kernel)
    return next(libraries, mangled[2][: int(mangled[1])] if mangled else work.kernel)


def division(usage: Usage, run: float, compiling: float, blindness: str) -> Iterator[str]:
    def part(milliseconds: float, name: str) -> str:
        return f"  {milliseconds:10,.1f} ms  {milliseconds / run:4.0%}  {name}"

    seen = total(usage.work) if usage.busy is None else usage.busy
    rest = max(run - seen - compiling, 0)
    yield f"cupyx_accel: the run took {run:,.1f} ms"
    yield part(seen, "calls that reached the package" if blindness else "the GPU was at work")
    yield part(compiling, "waiting for kernels to compile")
    yield part(rest, "all else" if blindness else "the GPU was waiting for the host")
    if blindness:
        yield "FFTs, products, your own kernels and the GPU's idle time cannot be seen."
        yield f"To see them, {blindness}."


def lines(usage: Usage, tally: Tally) -> Iterator[str]:
    groups = _grouped(usage.work, lambda each: each.site)
    table = [["line", "GPU ms", "idle ms", "launches", "run by"]]
    for own in groups[:_MAX_LINES]:
        runners = [
            _runner(each[0]) for each in sorted(_grouped(own, _runner), key=total, reverse=True)
        ]
        more = f", and {len(runners) - _MAX_RUNNERS} more" * (len(runners) > _MAX_RUNNERS)
        launches = sum(x.launches for x in own)
        traced = [f"{idle(own):.3f}", f"{launches:,}"] if launches else ["", ""]
        table.append(
            [
                str(own[0].site),
                f"{total(own):.3f}",
                *traced,
                ", ".join(runners[:_MAX_RUNNERS]) + more,
            ]
        )
    header, *rows = _aligned(table)
    yield from ("cupyx_accel: your lines, by time", header)
    for row, (first, *_) in zip(rows, groups, strict=False):
        yield row
        if code := linecache.getline(*first.site).strip():
            yield f"      {code[:_MAX_CODE_WIDTH]}{' ...' * (len(code) > _MAX_CODE_WIDTH)}"
        yield from (f"      - {each}" for each in tally.remarks_on(first.site))
    if others := groups[_MAX_LINES:]:
        yield f"  {len(others)} more lines took {sum(map(total, others)):.3f} ms on the GPU."


def calls(tally: Tally, work: Iterable[Work] = ()) -> Iterator[str]:
    if not (counts := tally.calls()):
        yield "cupyx_accel: no call reached the package"
        return
    times = defaultdict[Row | None, Counter[str]](Counter)
    for each in work:
        times[each.row].update({str(each.site): each.milliseconds})
    table = [["function", "accelerator", "calls", "GPU ms", "most from", "why stock CuPy"]]
    for row in sorted(counts, key=lambda row: (-times[row].total(), *row[:2], -counts[row])):
        own = times[row]
        timed = [f"{own.total():.3f}", own.most_common(1)[0][0]] if own else ["", ""]
        table.append([row.function, row.accelerator, str(counts[row]), *timed, row.reason])
    yield "cupyx_accel: calls by function and accelerator"
    yield from _aligned(table)
