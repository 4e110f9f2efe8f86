"""Finance, and work on tables."""

import math

from bench.workloads.programs.registry import program


@program("finance")
def option_prices(cp, rng):
    from cupyx.scipy.special import ndtr

    spot, strike, years = 50 + 50 * rng.rand(3, 4_000_000)

    def run():
        t = years / 50
        d1 = (cp.log(spot / strike) + (0.02 + 0.5 * 0.3**2) * t) / (0.3 * cp.sqrt(t))
        d2 = d1 - 0.3 * cp.sqrt(t)
        return spot * ndtr(d1) - strike * cp.exp(-0.02 * t) * ndtr(d2)

    return run


@program("finance")
def monte_carlo_paths(cp, rng):
    def run():
        own, dt = cp.random.RandomState(1), 1 / 50
        price = cp.full(1_000_000, 100.0)
        total = cp.zeros_like(price)
        for _ in range(50):
            z = own.standard_normal(price.size)
            price *= cp.exp((0.02 - 0.5 * 0.2**2) * dt + 0.2 * math.sqrt(dt) * z)
            total += price
        return cp.maximum(total / 50 - 100, 0).mean()

    return run


@program("tables")
def join_and_filter(cp, rng):
    keys, prices = rng.permutation(1_000_000), rng.rand(1_000_000)
    orders, amounts = rng.randint(0, 1_000_000, 10_000_000), rng.rand(10_000_000)

    def run():
        order = cp.argsort(keys)
        value = prices[order[cp.searchsorted(keys[order], orders)]] * amounts
        return value[(value > 0.2) & (amounts < 0.9)].sum()

    return run


@program("finance")
def drawdowns_and_risk(cp, rng):
    returns = 0.01 * rng.randn(2520, 5000)

    def run():
        prices = cp.cumprod(1 + returns, axis=0)
        months = cp.lib.stride_tricks.sliding_window_view(returns, 21, axis=0)
        at_risk = cp.percentile(returns, 5, axis=0)
        return at_risk + months.std(axis=-1).max(axis=0) + prices.min(axis=0) / prices.max(axis=0)

    return run


@program("tables")
def sales_by_customer(cp, rng):
    customers, amounts = rng.randint(0, 200_000, 10_000_000), rng.rand(10_000_000)

    def run():
        _, group, orders = cp.unique(customers, return_inverse=True, return_counts=True)
        means = cp.bincount(group, weights=amounts) / orders
        return cp.sort(means)[-100:]

    return run


@program("tables")
def page_rank(cp, rng):
    from cupyx.scipy import sparse

    pages = 500_000
    sources, targets = rng.randint(0, pages, (2, 5_000_000))

    def run():
        shares = 1 / cp.maximum(cp.bincount(sources, minlength=pages), 1)
        links = sparse.csr_matrix((shares[sources], (targets, sources)), (pages, pages))
        rank = cp.full(pages, 1 / pages)
        for _ in range(20):
            rank = 0.85 * (links @ rank) + 0.15 / pages
            rank /= rank.sum()
        return rank

    return run
