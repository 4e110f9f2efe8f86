"""The tables of segments, groups and bins."""

import functools
from statistics import geometric_mean

from bench.tables import results
from bench.tables.cells import PEERS, markdown, peer_cells, percent, share, time


def _rows(*groups):
    return [row for row in results.rows("groups") if row["group"] in groups]


def _call(row):
    axis = f", axis {row['axis']}" if "x" in row["shape"] else ""
    return f"{row['function'].replace('_', ' ', 1)}, {row['dtype']} {row['shape']}{axis}"


def _ours(row):
    return [_call(row), row["argument"], time(row["native"]), percent(share(row))]


def against_peers():
    return markdown(
        ["Call", "Parts", "Ours", "Share", "Best peer / ours", *PEERS.values()],
        [
            [
                *_ours(row),
                *peer_cells(row),
            ]
            for row in _rows("segments", "groups")
        ],
        text_columns=2,
    )


def alone(group):
    return markdown(["Call", "Parts", "Ours", "Share"], map(_ours, _rows(group)), text_columns=2)


def sweep():
    columns, by_size = {}, {}
    for row in _rows("sweep"):
        call, size, microseconds, percentage = _ours(row)
        columns[call] = None
        by_size.setdefault(f"{int(size):,}", []).append(f"{microseconds} ({percentage})")
    return markdown(["Groups", *columns], [[size, *cells] for size, cells in by_size.items()], 0)


def summary():
    def line(name, rows):
        shares = list(map(share, rows))
        return [name, len(rows), *map(percent, (geometric_mean(shares), min(shares), max(shares)))]

    sets = {
        "Segments in the next table": _rows("segments"),
        "Groups and bins there, but for the million": [
            row for row in _rows("groups") if row["argument"] != "1000000"
        ],
    }
    header = ["Cases", "Number", "Mean share", "Least", "Greatest"]
    return markdown(header, [line(*each) for each in sets.items()])


TABLES = {
    "groups_summary": summary,
    "groups": against_peers,
    "groups_distributions": functools.partial(alone, "distribution"),
    "groups_others": functools.partial(alone, "other"),
    "groups_sweep": sweep,
}
