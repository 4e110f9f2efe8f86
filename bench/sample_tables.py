"""The table of random large calls."""

from statistics import geometric_mean

from bench import results
from bench.cells import markdown, percent, share
from bench.sample import itemsize

GOOD_SHARE = 0.7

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


def sample():
    def line(name):
        shares = [share(row) for row in results.rows("sample") if KINDS[name](row)]
        good = sum(each >= GOOD_SHARE for each in shares) / len(shares)
        return [name, len(shares), *map(percent, (geometric_mean(shares), min(shares), good))]

    header = ["Calls", "Count", "Mean share", "Worst", f"At {percent(GOOD_SHARE)} or more"]
    return markdown(header, map(line, KINDS))


TABLES = {"sample": sample}
