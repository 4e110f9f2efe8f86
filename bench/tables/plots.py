"""The plots of the docs."""

from matplotlib.figure import Figure

from bench.tables import results
from bench.workloads.reductions import PEER_WIDTHS, SWEEP_FUNCTIONS

LINES = {"native": "cupyx_accel", "cupy": "CuPy", "torch": "PyTorch"}


def sweep(path):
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


def programs(path):
    gains = {
        f"{row['program']} ({row['field']})": row["stock_ms"] / row["accelerated_ms"]
        for row in results.record("fields")
    }
    names = sorted(gains, key=gains.get)
    figure = Figure(figsize=(8, 1 + 0.2 * len(names)), layout="constrained")
    panel = figure.subplots()
    bars = panel.barh(names, [gains[name] - 1 for name in names], left=1)
    panel.bar_label(bars, [f"{gains[name]:.3g}" for name in names], padding=3, fontsize=8)
    panel.set(xscale="log", xlabel="stock CuPy's time over the time under install()")
    panel.xaxis.set_major_formatter("{x:g}")
    panel.margins(x=0.08, y=0.01)
    panel.tick_params(labelsize=8)
    figure.savefig(path, dpi=90, metadata={"Software": None})
