"""The tables of plain CuPy code under the overrides: lines, and programs from many fields."""

from statistics import geometric_mean, median

from bench import results
from bench.cells import markdown, percent, ratio, time


def _rows(group):
    return [row for row in results.rows("unchanged") if row["group"] == group]


def _line(row):
    call = row["call"] if len(row["call"]) <= 60 else f"{row['call'][:56]} ..."
    return f"`{call}`"


def summary():
    def cell(rows, name):
        shares = [row["floor"] / row[name] for row in rows if name in row]
        return f"{percent(geometric_mean(shares))} ({percent(min(shares))})" if shares else ""

    families = {
        "elementwise calls": _rows("maps"),
        "statements, but for all pairs": [
            r for r in _rows("statements") if "None" not in r["call"]
        ],
        "random elementwise calls": _rows("random"),
    }
    return markdown(
        ["Share of the floor: mean (worst)", "Overridden", "Stock CuPy", "PyTorch"],
        [
            [
                f"{name}, {len(rows)} cases",
                *(cell(rows, x) for x in ("overridden", "cupy", "torch")),
            ]
            for name, rows in families.items()
        ],
    )


def _lines(rows, peers):
    return markdown(
        ["Line", "Of", "Floor", "Overridden", "Share", *peers.values()],
        [
            [
                *(_line(row), f"`{row['inputs']}`", time(row["floor"]), time(row["overridden"])),
                percent(row["floor"] / row["overridden"]),
                *(time(row.get(peer)) for peer in peers),
            ]
            for row in rows
        ],
        text_columns=2,
    )


def lines():
    return _lines(_rows("maps") + _rows("statements"), {"cupy": "Stock CuPy", "torch": "PyTorch"})


def worst():
    rows = sorted(_rows("random"), key=lambda row: row["floor"] / row["overridden"])
    return _lines(rows[:5], {"cupy": "Stock CuPy"})


def small():
    return markdown(
        ["Line", "Kind", "Overridden", "Stock CuPy", "Stock / ours"],
        [
            [
                *(_line(row), row["group"], time(row["overridden"]), time(row["cupy"])),
                ratio(row["overridden"], row["cupy"]),
            ]
            for row in results.rows("unchanged_small")
        ],
        text_columns=2,
    )


def _gains(rows, run=""):
    return [row[f"stock{run}_ms"] / row[f"accelerated{run}_ms"] for row in rows]


def fields():
    rows = results.record("fields")
    header = ["Program", "Field", "Stock CuPy, ms", "Overridden, ms", "Stock / ours"]
    header += ["First run in stock, s", "Overridden, s"]
    table = [
        [
            *(
                row["program"],
                row["field"],
                f"{row['stock_ms']:.2f}",
                f"{row['accelerated_ms']:.2f}",
            ),
            ratio(row["accelerated_ms"], row["stock_ms"]),
            *(f"{row[f'{name}_first_ms'] / 1e3:.1f}" for name in ("stock", "accelerated")),
        ]
        for row in rows
    ]
    return markdown(header, table, 2)


def fields_headline():
    gains = _gains(results.record("fields"))
    return (
        f"{len(gains)} short programs from other fields run {median(gains):.1f} times as fast by "
        f"their median, and {geometric_mean(gains):.1f} by their geometric mean: from "
        f"{min(gains):.2f} to {max(gains):.0f} times."
    )


TABLES = {
    "unchanged": summary,
    "unchanged_lines": lines,
    "unchanged_worst": worst,
    "unchanged_small": small,
    "fields": fields,
    "fields_headline": fields_headline,
}
