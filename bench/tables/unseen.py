"""The tables of random calls that guided no tuning."""

from statistics import geometric_mean, quantiles

from bench.tables import results
from bench.tables.cells import markdown, percent, share, time
from bench.workloads.unseen import FAMILIES

WORST = 2


def by_family():
    rows = sorted(results.rows("unseen"), key=share)
    return {family: [row for row in rows if row["group"] == family] for family in FAMILIES}


def summary():
    def line(family, rows):
        shares = list(map(share, rows))
        figures = geometric_mean(shares), quantiles(shares, n=10)[0], min(shares)
        return [family, len(rows), *map(percent, figures)]

    header = ["Family", "Calls", "Mean share", "A tenth are under", "Worst"]
    return markdown(header, [line(*each) for each in by_family().items()])


def worst():
    return markdown(
        ["Call", "Of", "Floor", "Ours", "Share"],
        [
            [
                *(f"`{row[column]}`" for column in ("call", "inputs")),
                *(time(row["floor"]), time(row["native"]), percent(share(row))),
            ]
            for rows in by_family().values()
            for row in rows[:WORST]
        ],
        text_columns=2,
    )


TABLES = {"unseen": summary, "unseen_worst": worst}
