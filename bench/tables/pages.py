"""The pages of the manual, and the marks in them that stand for tables."""

import re
from pathlib import Path

from bench.tables.main import TABLES

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
PAGES = tuple(page for page in MANUAL if "<!-- table: " in page.read_text("utf-8"))

_MARKED = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def _table(name):
    try:
        return TABLES[name]()
    except FileNotFoundError:
        return "No results are saved for this table: run `make bench tables` on a GPU."


def with_current_tables(text):
    return _MARKED.sub(lambda found: f"{found[1]}{_table(found[2])}\n{found[3]}", text)
