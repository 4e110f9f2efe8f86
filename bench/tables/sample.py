"""The tables of random large calls, and of chosen hard ones."""

from statistics import geometric_mean

from bench.tables import results
from bench.tables.cells import markdown, percent, ratio, share, time
from bench.workloads.sample import itemsize

GOOD_SHARE = 0.7
WORST = 10

KINDS = {
    "All": lambda row: True,
    "Reductions": lambda row: "cum" not in row["function"],
    "Scans": lambda row: "cum" in row["function"],
    "One- and two-byte types": lambda row: itemsize(row["dtype"]) <= 2,
    "Transposed": lambda row: row["view"].startswith("transposed"),
    "Cropped, stepped or flipped": lambda row: row["view"].startswith(("crop", "step", "flip")),
    "Broadcast": lambda row: row["view"].startswith("broadcast"),
    "With `out` or `where`": lambda row: row["argument"] in ("out", "where"),
}


def _least_gain(rows, name):
    """Over stock CuPy, of the calls that both can make."""
    pairs = [(row[name], row["cupy"]) for row in rows if name in row and "cupy" in row]
    return ratio(*max(pairs, key=lambda pair: pair[0] / pair[1])) if pairs else ""


def sample():
    def line(name):
        rows = list(filter(KINDS[name], results.rows("sample")))
        shares = list(map(share, rows))
        good = sum(each >= GOOD_SHARE for each in shares) / len(shares)
        figures = map(percent, (geometric_mean(shares), min(shares), good))
        return [
            name,
            len(rows),
            *figures,
            *(_least_gain(rows, n) for n in ("native", "overridden")),
        ]

    header = ["Calls", "Count", "Mean share", "Worst", f"At {percent(GOOD_SHARE)} or more"]
    return markdown([*header, "Least CuPy / ours", "The same, overridden"], map(line, KINDS))


def _calls(rows):
    def line(row):
        array = f"`{row['function']}` {row['dtype']} {row['shape']}"
        option = row["argument"] and f"`{row['argument']}`"
        call = ", ".join(filter(None, [array, row["view"], f"axis {row['axis']}", option]))
        times = time(row["floor"]), time(row["native"])
        return [call, *times, percent(share(row)), ratio(row["native"], row.get("cupy"))]

    return markdown(["Call", "Floor", "`native`", "Share", "CuPy / ours"], map(line, rows))


TABLES = {
    "sample": sample,
    "sample_worst": lambda: _calls(sorted(results.rows("sample"), key=share)[:WORST]),
    "cliffs": lambda: _calls(results.rows("cliffs")),
}
