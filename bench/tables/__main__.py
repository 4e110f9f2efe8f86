"""Rewrites the docs' tables and plots from bench/results: `python -m bench.tables`."""

from bench.tables import plots, results
from bench.tables.pages import PAGES, ROOT, with_current_tables

texts = {page: with_current_tables(page.read_text("utf-8")) for page in PAGES}
for page, text in texts.items():
    page.write_text(text, "utf-8")
if (results.FOLDER / "sweep.csv").exists():
    plots.sweep(ROOT / "docs" / "sweep.png")
if (results.FOLDER / "fields.json").exists():
    plots.programs(ROOT / "docs" / "programs.png")
