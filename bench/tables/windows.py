"""The tables of moving windows, fills and recurrences."""

import statistics

from bench.tables import results
from bench.tables.cells import PEERS, markdown, peer_cells, percent, share, time
from bench.workloads.windows import SWEEP_CALLS, SWEEP_SHAPES, SWEEP_WINDOWS


def _rows(group):
    return [row for row in results.rows("window_shapes") if row["group"] == group]


def _call(row):
    window = ", window " + row["argument"].replace(" ", ", `min_count` ") if row["argument"] else ""
    return f"`{row['function']}` {row['shape']}, axis {row['axis']}{window}"


def _mean_share(rows):
    return percent(statistics.geometric_mean(map(share, rows)))


def windows():
    rows = results.rows("windows")
    lines = [
        [
            _call(row),
            time(row["native"]),
            percent(share(row)),
            *peer_cells(row),
        ]
        for row in rows
    ]
    mean = ["Geometric mean", "", _mean_share(rows), "", *[""] * len(PEERS)]
    header = ["Call, of float32", "Ours", "Share", "Best peer / ours", *PEERS.values()]
    return markdown(header, [*lines, mean])


def window_sweep():
    shares = {(row["function"], row["argument"], row["axis"]): share(row) for row in _rows("sweep")}

    def cell(function, argument):
        return " / ".join(percent(shares[function, argument, axis]) for axis in SWEEP_SHAPES)

    return markdown(
        ["Window", *(f"`{name}`{' with NaN' * bool(least)}" for name, least in SWEEP_CALLS)],
        [
            [f"{window:,}", *(cell(name, f"{window}{least}") for name, least in SWEEP_CALLS)]
            for window in SWEEP_WINDOWS
        ],
        text_columns=0,
    )


TABLES = {table.__name__: table for table in (windows, window_sweep)}
