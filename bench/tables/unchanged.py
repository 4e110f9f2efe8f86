"""The tables of plain CuPy code under the overrides: lines, and programs from many fields."""

from statistics import geometric_mean, median

from bench.tables import results
from bench.tables.cells import markdown, percent, ratio, time

SELECTIONS = "masks", "sorts", "partitions", "uniques"


def _rows(group):
    return [row for row in results.rows("unchanged") if row["group"] == group]


def _line(row):
    call = row["call"] if len(row["call"]) <= 60 else f"{row['call'][:56]} ..."
    return f"`{call}`"


def _summary(families):
    def cell(rows, name):
        shares = [row["floor"] / row[name] for row in rows if name in row]
        return f"{percent(geometric_mean(shares))} ({percent(min(shares))})" if shares else ""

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


def summary():
    return _summary(
        {
            "elementwise calls": _rows("maps"),
            "random elementwise calls": _rows("random"),
            "statements, but for all pairs": [
                r for r in _rows("statements") if "None" not in r["call"]
            ],
            "masks": _rows("masks"),
            "sorts along an axis": [row for row in _rows("sorts") if "axis" in row["call"]],
            "partitions": _rows("partitions"),
            "`unique`": _rows("uniques"),
            "sums of products": _rows("contractions"),
            "sparse reductions": _rows("sparse"),
        }
    )


def random_selections():
    def cells(rows):
        gains = [row["cupy"] / row["overridden"] for row in rows]
        share = geometric_mean(row["floor"] / row["overridden"] for row in rows)
        return (
            len(rows),
            percent(share),
            *(ratio(1, each) for each in (geometric_mean(gains), min(gains))),
        )

    return markdown(
        ["Random calls", "Number", "Mean share", "Stock / ours: mean", "Least"],
        [[group, *cells(_rows(f"random {group}"))] for group in SELECTIONS],
    )


def products():
    return markdown(
        ["Line", "Of", "Runs in", "Our kernel", "Stock CuPy", "Stock / ours"],
        [
            [
                *(_line(row), f"`{row['inputs']}`", "our kernel" if row["is_taken"] else "cuBLAS"),
                *(time(row["ours"]), time(row["cupy"]), ratio(row["ours"], row["cupy"])),
            ]
            for row in results.rows("products")
        ],
        text_columns=3,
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


def lines(*groups):
    rows = [row for group in groups for row in _rows(group)]
    peers = {"cupy": "Stock CuPy", "torch": "PyTorch", "torch_compile": "`torch.compile`"}
    return _lines(rows, {name: peers[name] for name in peers if any(name in x for x in rows)})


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
        f"{len(gains)} short programs were chosen by field before any was timed. Under `install()` "
        f"their median speed-up is {median(gains):.1f}, the geometric mean is "
        f"{geometric_mean(gains):.1f}, and the worst is {min(gains):.2f}."
    )


TABLES = {
    "unchanged": summary,
    "unchanged_lines": lambda: lines("maps", "statements"),
    "selection_lines": lambda: lines(*SELECTIONS),
    "random_selections": random_selections,
    "contraction_lines": lambda: lines("contractions", "sparse"),
    "products": products,
    "unchanged_worst": worst,
    "unchanged_small": small,
    "fields": fields,
    "fields_headline": fields_headline,
}
