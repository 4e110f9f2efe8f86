"""The tables of formulas, and of users' own kernels."""

from bench.tables import results
from bench.tables.cells import markdown, percent, ratio, time

PEERS = {"cupy": "CuPy", "torch": "PyTorch", "torch_compile": "`torch.compile`", "jax": "JAX"}


def formulas():
    return markdown(
        ["Call", "Floor", "`native`", "Share", "Best peer / ours", *PEERS.values()],
        [
            [
                f"`{row['function']}` {row['dtype']} {row['shape']}, axis {row['axis']}",
                time(row.get("floor")),
                time(row["native"]),
                percent(row["floor"] / row["native"]) if "floor" in row else "",
                ratio(row["native"], min(row[peer] for peer in PEERS if peer in row)),
                *(time(row.get(peer)) for peer in PEERS),
            ]
            for row in results.rows("formulas")
        ],
    )


def reduction_kernel():
    return markdown(
        ["Squared error of two float32", "`native`", "Share of floor", "CuPy", "CuPy / ours"],
        [
            [
                f"{row['function']}: {row['shape']}, axis {row['axis']}",
                time(row["native"]),
                percent(row["floor"] / row["native"]) if "floor" in row else "",
                time(row["cupy"]),
                ratio(row["native"], row["cupy"]),
            ]
            for row in results.rows("reduction_kernel")
        ],
    )
