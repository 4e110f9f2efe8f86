"""Reads what the benchmarks saved."""

import csv
import json
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "results"
_TEXT_COLUMNS = {"group", "function", "dtype", "shape", "axis", "view", "activation", "machine"}
_TEXT_COLUMNS |= {"argument", "call", "views", "inputs"}


def rows(name):
    """Times are floats, and are left out where a contender did not run."""
    with (FOLDER / f"{name}.csv").open() as file:
        return [
            {
                column: text if column in _TEXT_COLUMNS else float(text)
                for column, text in row.items()
                if text or column in _TEXT_COLUMNS
            }
            for row in csv.DictReader(file)
        ]


def record(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


def width(row):
    return int(row["shape"].split("x")[1])
