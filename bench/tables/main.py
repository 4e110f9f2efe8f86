"""The Markdown of each table in the docs, by the name of its marker."""

from statistics import geometric_mean

from bench.tables import formulas, groups, order, results, sample, unchanged, unseen, windows
from bench.tables.cells import PEERS, best_peer, markdown, percent, ratio, time
from bench.workloads.reductions import SMALL_GROUPS

LIBRARIES = ("cub_device", "cub_block", "cutensor")


def workloads(*groups):
    return [row for row in results.rows("workloads") if row["group"] in groups]


def bound_by_memory(*groups):
    """Those that memory bounds. PyTorch counts with its better time, compiled or not."""
    rows = [row for row in results.rows("formulas") if row["group"] in groups]
    for row in rows:
        if times := [row[name] for name in ("torch", "torch_compile") if name in row]:
            row["torch"] = min(times)
    return [row for row in rows if row["function"] != "nearest"]


def large_reductions():
    return workloads("cube", "whole", "rows", "columns", "mixed", "views")


def call(row):
    view = f", {row['view']}" if row["view"] else ""
    return f"`{row['function']}` {row['dtype']} {row['shape']}{view}, axis {row['axis']}"


def machine():
    facts = results.record("machine")
    names = PEERS | {"numpy": "NumPy"}
    versions = ", ".join(f"{names[name]} {version}" for name, version in facts["versions"].items())
    rates = facts["gigabytes_per_second"]
    return (
        f"{facts['gpu']}, CUDA {facts['cuda'] // 1000}.{facts['cuda'] % 1000 // 10}, {versions}. "
        f"A bare read ran at {rates['read']:,} GB/s, and a copy at {rates['copy']:,} GB/s."
    )


def headline():
    def cell(rows, name):
        shares = [row["floor"] / row[name] for row in rows if name in row]
        return f"{percent(geometric_mean(shares))} ({percent(min(shares))})" if shares else ""

    single = [row for row in workloads("logcumsumexp") if row["dtype"] == "float32"]
    families = {
        "large reductions": large_reductions(),
        "`cumsum`": workloads("cumsum"),
        "float32 `logcumsumexp`": single,
        "fused formulas and norms": bound_by_memory("fused", "norms"),
        "`softmax` and `standardize`": bound_by_memory("normalise"),
        "medians, quantiles and top-k": results.rows("order"),
        "segments, groups and bins": [
            row for row in results.rows("groups") if "cupy" in row or "torch" in row
        ],
        "windows and recurrences": results.rows("windows"),
        "random reductions and scans": results.rows("sample"),
    }
    return markdown(
        ["Share of memory speed: mean (worst)", "cupyx_accel", *PEERS.values()],
        [
            [f"{name}, {len(rows)} cases", *(cell(rows, each) for each in ("native", *PEERS))]
            for name, rows in families.items()
        ],
    )


def workload_table(rows, libraries=LIBRARIES):
    return markdown(
        ["Call", "Floor", "`native`", "Share", "Best peer / ours", *PEERS.values()]
        + [f"`{name}`" for name in libraries],
        [
            [
                call(row),
                time(row["floor"]),
                time(row["native"]),
                percent(row["floor"] / row["native"]),
                ratio(row["native"], best_peer(row)),
                *(time(row.get(name)) for name in (*PEERS, *libraries)),
            ]
            for row in rows
        ],
    )


def small():
    others = PEERS | {"overridden": "CuPy, overridden"} | {name: f"`{name}`" for name in LIBRARIES}
    return markdown(
        ["Call", "`native`", "Best peer / ours", *others.values()],
        [
            [
                call(row),
                time(row["native"]),
                ratio(row["native"], best_peer(row)),
                *(time(row.get(name)) for name in others),
            ]
            for row in workloads(*SMALL_GROUPS)
        ],
    )


def new_shapes():
    return markdown(
        ["Call", "Each on a new one of", "Overridden", "Stock CuPy", "Stock / ours"],
        [
            [
                f"`{row['call']}`",
                row["views"],
                time(row["overridden"]),
                time(row["cupy"]),
                ratio(row["overridden"], row["cupy"]),
            ]
            for row in results.rows("new_shapes")
        ],
        text_columns=2,
    )


def new_rows():
    return markdown(
        [
            "From M x K x N",
            "dtype",
            "Activation, after a bias",
            "`cublaslt`",
            "Stock `@`",
            "Stock / ours",
        ],
        [
            [
                *(row[column] for column in ("shape", "dtype", "activation")),
                time(row["cublaslt"]),
                time(row["cupy"]),
                ratio(row["cublaslt"], row["cupy"]),
            ]
            for row in results.rows("matmul_new_rows")
        ],
        text_columns=3,
    )


def sweep():
    rows = results.rows("sweep")

    def line(function, axis):
        own = [row for row in rows if (row["function"], row["axis"]) == (function, axis)]
        shares = {results.width(row): row["floor"] / row["native"] for row in own}
        worst = min(shares, key=shares.get)
        mean = geometric_mean(shares.values())
        return [f"`{function}`, axis {axis}", percent(mean), percent(shares[worst]), f"{worst:,}"]

    calls = dict.fromkeys((row["function"], row["axis"]) for row in rows)
    return markdown(
        ["Call", "Mean share", "Worst share", "At width"], [line(*each) for each in calls]
    )


def scale():
    return markdown(
        ["Call", "1 GB", "10 GB", "Time for each byte, 10 GB / 1 GB"],
        [
            [
                call(row),
                time(row["1 GB"]),
                time(row["10 GB"]),
                f"{row['10 GB'] / row['1 GB'] / 10:.2f}",
            ]
            for row in results.rows("scale")
        ],
    )


def first_call():
    seconds = {(row["function"], row["axis"]): row["seconds"] for row in results.rows("first_call")}
    functions = list(dict.fromkeys(function for function, _ in seconds))
    return markdown(
        ["Seconds", *(f"`{function}`" for function in functions)],
        [[f"axis {axis}", *(f"{seconds[name, axis]:.2f}" for name in functions)] for axis in "10"],
    )


def matmul():
    others = {"torch": "PyTorch", "cupy": "Plain CuPy", "bare": "Bare product"}
    others |= {"default": "Unfused (`default`)", "cudnn": "`cudnn`"}
    rows = results.rows("matmul")
    others = {name: title for name, title in others.items() if any(name in row for row in rows)}
    return markdown(
        ["M x K x N", "dtype", "Activation", "`cublaslt`", "PyTorch / ours", *others.values()],
        [
            [
                *(row[column] for column in ("shape", "dtype", "activation")),
                time(row["cublaslt"]),
                ratio(row["cublaslt"], row.get("torch")),
                *(time(row.get(name)) for name in others),
            ]
            for row in rows
        ],
        text_columns=3,
    )


def host_matmul():
    rows = results.rows("host_matmul")
    return markdown(
        [
            f"M x K x N, on {rows[0]['machine']}",
            "Activation",
            "`onednn`",
            "`numpy`",
            "`numpy` / `onednn`",
        ],
        [
            [
                row["shape"],
                row["activation"],
                time(row["onednn"]),
                time(row["numpy"]),
                ratio(row["onednn"], row["numpy"]),
            ]
            for row in rows
        ],
        text_columns=2,
    )


def programs():
    rows = results.record("programs")
    header = ["Program", "The rest goes to", "Stock CuPy, ms", "With the overrides, ms"]
    header += ["Of that, in the accelerators", "Stock / ours", "With `fuse` too, ms"]
    table = [
        [
            row["program"],
            row["rest"],
            f"{row['stock_ms']:.2f}",
            f"{row['accelerated_ms']:.2f}",
            f"{row['in_accelerators_ms']:.2f}",
            ratio(row["accelerated_ms"], row["stock_ms"]),
            f"{row['fused_ms']:.2f}" if "fused_ms" in row else "",
        ]
        for row in rows
    ]
    mean = geometric_mean(row["stock_ms"] / row["accelerated_ms"] for row in rows)
    return markdown(header, [*table, ["geometric mean", "", "", "", "", f"{mean:.2f}", ""]], 2)


def libraries():
    return markdown(
        ["Call", "Stock CuPy, ms", "With the overrides, ms", "Stock / ours"],
        [
            [
                f"`{row['call']}`",
                row.get("stock_error") or f"{row['stock_ms']:.2f}",
                f"{row['accelerated_ms']:.2f}",
                ratio(row["accelerated_ms"], row.get("stock_ms")),
            ]
            for row in results.record("libraries")
        ],
    )


TABLES = {
    "machine": machine,
    "headline": headline,
    "reductions": lambda: workload_table(large_reductions()),
    "scans": lambda: workload_table(workloads("cumsum", "logcumsumexp"), ["cub_device"]),
    "small": small,
    "sweep": sweep,
    "scale": scale,
    "first_call": first_call,
    "matmul": matmul,
    "host_matmul": host_matmul,
    "programs": programs,
    "libraries": libraries,
    "reduction_kernel": formulas.reduction_kernel,
    "formulas": formulas.formulas,
    "new_shapes": new_shapes,
    "new_rows": new_rows,
    **order.TABLES,
    **groups.TABLES,
    **windows.TABLES,
    **sample.TABLES,
    **unchanged.TABLES,
    **unseen.TABLES,
}
