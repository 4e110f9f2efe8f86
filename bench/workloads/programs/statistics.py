"""Statistics and climate."""

from bench.workloads.programs.registry import program


@program("statistics")
def mixture_of_gaussians(cp, rng):
    x = (rng.randn(1_000_000) + 3 * rng.randint(0, 4, 1_000_000))[:, None]

    def run():
        mean, spread = cp.arange(4.0) * 2.5, cp.ones(4)
        for _ in range(10):
            weight = cp.exp(-0.5 * ((x - mean) / spread) ** 2) / spread
            weight /= weight.sum(axis=1, keepdims=True)
            total = weight.sum(axis=0)
            mean = (weight * x).sum(axis=0) / total
            spread = cp.sqrt((weight * (x - mean) ** 2).sum(axis=0) / total)
        return mean

    return run


@program("statistics")
def sparse_cell_counts(cp, rng):
    from cupyx.scipy import sparse

    counts = sparse.csr_matrix(cp.floor(rng.rand(20_000, 2000, dtype="f4") ** 20 * 9))

    def run():
        scaled = sparse.diags(1e4 / (counts.sum(axis=1).ravel() + 1)) @ counts
        scaled.data = cp.log1p(scaled.data)
        return scaled.multiply(scaled).mean(axis=0) - scaled.mean(axis=0) ** 2

    return run


@program("statistics")
def bootstrap_interval(cp, rng):
    sample, draws = rng.randn(5000), rng.randint(0, 5000, (4000, 5000))

    def run():
        return cp.percentile(cp.median(sample[draws], axis=1), [2.5, 97.5])

    return run


@program("statistics")
def proportional_hazards(cp, rng):
    x, times = rng.randn(1_000_000, 10), rng.rand(1_000_000)
    died, beta = rng.rand(1_000_000) < 0.7, 0.1 * rng.randn(10)

    def run():
        order = cp.argsort(-times)
        rows, events = x[order], died[order]
        risk = cp.exp(rows @ beta)
        expected = cp.cumsum(rows * risk[:, None], axis=0) / cp.cumsum(risk)[:, None]
        return (rows - expected)[events].sum(axis=0)

    return run


@program("climate")
def monthly_anomalies(cp, rng):
    field = rng.randn(360, 180, 360).astype("f4")
    field[:, rng.rand(180, 360) < 0.3] = cp.nan
    area = cp.cos(cp.deg2rad(cp.linspace(-89.5, 89.5, 180, dtype="f4")))[:, None]

    def run():
        years = field.reshape(30, 12, 180, 360)
        anomaly = (years - cp.nanmean(years, axis=0)) / cp.nanstd(years, axis=0)
        weights = cp.where(cp.isnan(anomaly), 0, area)
        return cp.nansum(anomaly**2 * area, axis=(2, 3)) / weights.sum(axis=(2, 3))

    return run


@program("climate")
def temperature_trends(cp, rng):
    field, time = rng.randn(1000, 180, 360).astype("f4"), cp.arange(1000, dtype="f4")

    def run():
        t = (time - time.mean())[:, None, None]
        centred = field - field.mean(axis=0)
        slope = (centred * t).sum(axis=0) / (t**2).sum()
        return slope / (centred - slope * t).std(axis=0)

    return run
