"""The tables of order statistics."""

from statistics import geometric_mean

from bench.tables import results
from bench.tables.cells import PEERS, markdown, peer_cells, percent, share, time
from bench.workloads.order import KINDS


def call(row):
    name = "k" if row["function"] == "top_k" else "q"
    argument = f", {name} {row['argument']}" if row["argument"] else ""
    return f"`{row['function']}` {row['dtype']} {row['shape']}, axis {row['axis']}{argument}"


def rows():
    return markdown(
        ["Call", "Floor", "`native`", "Share", "Best peer / ours", *PEERS.values()],
        [
            [
                call(row),
                time(row["floor"]),
                time(row["native"]),
                percent(share(row)),
                *peer_cells(row),
            ]
            for row in results.rows("order")
        ],
    )


def shapes():
    def summary(name, **wanted):
        own = [row for row in results.rows("order_shapes") if wanted.items() <= row.items()]
        worst, mean = min(own, key=share), geometric_mean(map(share, own))
        return [name, call(worst), len(own), percent(mean), percent(share(worst))]

    return markdown(
        ["Cases", "The slowest", "Count", "Mean share", "Worst"],
        [
            summary("Columns of 2 to 2²⁸", group="sweep", axis="0"),
            summary("Rows of 2 to 2²⁸", group="sweep", axis="1"),
        ],
        text_columns=2,
    )


def data():
    def slowest(kind):
        row = max(results.rows("order_data"), key=lambda row: row[kind] / row["random"])
        return [kind, call(row), f"{row[kind] / row['random']:.1f}"]

    header = ["Data", "The call that it slows most", "Time / that on random data"]
    return markdown(header, map(slowest, KINDS[1:]), text_columns=2)


def small():
    return markdown(
        ["Call", "`native`", "CuPy"],
        [
            [call(row), time(row["native"]), time(row["cupy"])]
            for row in results.rows("order_small")
        ],
    )


TABLES = {"order": rows, "order_shapes": shapes, "order_data": data, "order_small": small}
