"""How figures and tables are written in Markdown."""

PEERS = {"cupy": "CuPy", "torch": "PyTorch", "jax": "JAX"}


def share(row):
    return row["floor"] / row["native"]


def best_peer(row):
    return min((row[peer] for peer in PEERS if peer in row), default=None)


def peer_cells(row):
    """The best peer's time over ours, and then each peer's."""
    return [ratio(row["native"], best_peer(row)), *(time(row.get(peer)) for peer in PEERS)]


def markdown(header, rows, text_columns=1):
    rule = ["---"] * text_columns + ["---:"] * (len(header) - text_columns)
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, rule, *rows))


def time(value):
    return "" if value is None else f"{value:,.1f}" if value < 100 else f"{value:,.0f}"


def percent(share):
    return f"{100 * share:.0f}%" if share >= 0.02 else f"{100 * share:.1g}%"


def ratio(ours, theirs):
    """Their time over ours; a loss is in bold."""
    if theirs is None:
        return ""
    speedup = theirs / ours
    return f"**{speedup:.2f}**" if round(speedup, 2) < 1 else f"{speedup:.2f}"
