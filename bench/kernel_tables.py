"""The table of users' own kernels."""

from bench import results, tables


def reduction_kernel():
    return tables.markdown(
        ["Squared error of two float32", "`native`", "Share of floor", "CuPy", "CuPy / ours"],
        [
            [
                f"{row['function']}: {row['shape']}, axis {row['axis']}",
                tables.time(row["native"]),
                tables.percent(row["floor"] / row["native"]) if "floor" in row else "",
                tables.time(row["cupy"]),
                tables.ratio(row["native"], row["cupy"]),
            ]
            for row in results.rows("reduction_kernel")
        ],
    )
