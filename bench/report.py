"""Rewrites the docs' tables and plot from bench/results: `python -m bench.report`."""

import re
from pathlib import Path

from bench import results
from bench.tables import TABLES
from bench.workloads import PEER_WIDTHS, SWEEP_FUNCTIONS

ROOT = Path(__file__).parent.parent
MANUAL = (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
PAGES = tuple(page for page in MANUAL if "<!-- table: " in page.read_text("utf-8"))
LINES = {"native": "cupyx_accel", "cupy": "CuPy", "torch": "PyTorch"}

_MARKED = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def _table(name):
    try:
        return TABLES[name]()
    except FileNotFoundError:
        return "No results are saved for this table: run `make bench tables` on a GPU."


def with_current_tables(text):
    return _MARKED.sub(lambda found: f"{found[1]}{_table(found[2])}\n{found[3]}", text)


def plot_sweep(path):
    from matplotlib.figure import Figure

    rows = results.rows("sweep")
    figure = Figure(figsize=(15, 6), layout="constrained")
    panels = figure.subplots(2, len(SWEEP_FUNCTIONS), sharex=True, sharey=True)
    for axis, line_of_panels in zip("01", panels, strict=True):
        for function, panel in zip(SWEEP_FUNCTIONS, line_of_panels, strict=True):
            own = [row for row in rows if (row["function"], row["axis"]) == (function, axis)]
            for name, label in LINES.items():
                timed = [
                    row for row in own if name == "native" or results.width(row) in PEER_WIDTHS
                ]
                shares = [100 * row["floor"] / row.get(name, float("nan")) for row in timed]
                panel.plot(list(map(results.width, timed)), shares, ".-", label=label, linewidth=1)
            panel.set(title=f"{function}, axis {axis}", ylim=(0, 105))
            panel.set_xscale("log", base=2)
            panel.grid(alpha=0.3)
    figure.supxlabel("width (columns), of 2²⁸ float32")
    figure.supylabel("share of the floor, %")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.savefig(path, dpi=90, metadata={"Software": None})


if __name__ == "__main__":
    texts = {page: with_current_tables(page.read_text("utf-8")) for page in PAGES}
    for page, text in texts.items():
        page.write_text(text, "utf-8")
    if (results.FOLDER / "sweep.csv").exists():
        plot_sweep(ROOT / "docs" / "sweep.png")
