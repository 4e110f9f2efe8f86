"""Short programs from many fields, written as their users would, with no thought of this package.

Each takes CuPy and a random generator, makes its data, and returns the function that is timed.
"""

import math

PROGRAMS = {}


def program(field):
    def register(function):
        PROGRAMS[function.__name__.replace("_", " ")] = field, function
        return function

    return register


@program("simulation")
def heat_equation(cp, rng):
    start = rng.rand(2048, 2048, dtype="f4")

    def run():
        u = start.copy()
        for _ in range(50):
            u[1:-1, 1:-1] += 0.2 * (
                u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
            )
        return u

    return run


@program("simulation")
def wave_in_three_dimensions(cp, rng):
    start = rng.rand(200, 200, 200, dtype="f4")

    def run():
        before, u = start, start
        for _ in range(10):
            laplacian = -6 * u
            for axis in range(3):
                laplacian += cp.roll(u, 1, axis) + cp.roll(u, -1, axis)
            before, u = u, 2 * u - before + 0.1 * laplacian
        return u

    return run


@program("simulation")
def lattice_boltzmann(cp, rng):
    moves = [(0, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1)]
    weights = [4 / 9] + [1 / 9] * 4 + [1 / 36] * 4
    cx, cy = cp.array(moves, "f4").T[:, :, None, None]
    start = 1 + 0.01 * rng.rand(9, 400, 1000, dtype="f4")

    def run():
        f = start.copy()
        for _ in range(10):
            for i, move in enumerate(moves):
                f[i] = cp.roll(f[i], move, axis=(1, 0))
            rho = f.sum(axis=0)
            ux, uy = (f * cx).sum(axis=0) / rho, (f * cy).sum(axis=0) / rho
            for i, (x, y) in enumerate(moves):
                along = x * ux + y * uy
                rest = rho * weights[i] * (1 + 3 * along + 4.5 * along**2 - 1.5 * (ux**2 + uy**2))
                f[i] += (rest - f[i]) / 0.6
        return f

    return run


@program("simulation")
def gravitating_bodies(cp, rng):
    start, mass = rng.randn(2000, 3).astype("f4"), rng.rand(2000, dtype="f4")

    def run():
        x, v = start.copy(), cp.zeros_like(start)
        for _ in range(5):
            apart = x[None, :, :] - x[:, None, :]
            pull = mass / ((apart**2).sum(axis=2) + 0.01) ** 1.5
            v += 0.001 * (apart * pull[:, :, None]).sum(axis=1)
            x += 0.001 * v
        return x

    return run


@program("simulation")
def mandelbrot_set(cp, rng):
    c = (cp.linspace(-2, 1, 1500) + 1j * cp.linspace(-1, 1, 1000)[:, None]).astype("c8")

    def run():
        z, count = cp.zeros_like(c), cp.zeros(c.shape, "i4")
        for _ in range(40):
            inside = cp.abs(z) < 2
            z = cp.where(inside, z * z + c, z)
            count += inside
        return count

    return run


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


@program("optimisation")
def adam_steps(cp, rng):
    shapes = [(784, 1024), (1024,), (1024, 1024), (1024,), (1024, 10), (10,)]
    gradients = [rng.randn(*shape).astype("f4") for shape in shapes]

    def run():
        params, m, v = ([cp.zeros_like(g) for g in gradients] for _ in range(3))
        for t in range(1, 21):
            for i, g in enumerate(gradients):
                m[i] = 0.9 * m[i] + 0.1 * g
                v[i] = 0.999 * v[i] + 0.001 * g**2
                params[i] -= 1e-3 * (m[i] / (1 - 0.9**t)) / (cp.sqrt(v[i] / (1 - 0.999**t)) + 1e-8)
        return params[0]

    return run


@program("optimisation")
def conjugate_gradients(cp, rng):
    b = rng.rand(1_000_000)

    def multiply(p):
        q = 2.5 * p
        q[1:] -= p[:-1]
        q[:-1] -= p[1:]
        return q

    def run():
        x, r, p = cp.zeros_like(b), b.copy(), b.copy()
        squares = cp.dot(r, r)
        for _ in range(30):
            q = multiply(p)
            step = squares / cp.dot(p, q)
            x += step * p
            r -= step * q
            squares, before = cp.dot(r, r), squares
            p = r + squares / before * p
        return x

    return run


@program("optimisation")
def logistic_regression(cp, rng):
    x = rng.randn(200_000, 50).astype("f4")
    y = (x[:, 0] > 0).astype("f4")

    def run():
        w = cp.zeros(50, "f4")
        for _ in range(40):
            p = 1 / (1 + cp.exp(-(x @ w)))
            w -= 0.1 * (x.T @ (p - y)) / len(y)
        return w

    return run


@program("imaging")
def phase_retrieval(cp, rng):
    image = rng.rand(1024, 1024, dtype="f4")
    magnitude, support = cp.abs(cp.fft.fft2(image)), image > 0.2

    def run():
        guess = support.astype("f4")
        for _ in range(10):
            spectrum = cp.fft.fft2(guess)
            back = cp.fft.ifft2(magnitude * spectrum / (cp.abs(spectrum) + 1e-6)).real
            guess = cp.where(support & (back > 0), back, guess - 0.9 * back)
        return guess

    return run


@program("imaging")
def photo_pipeline(cp, rng):
    photos = rng.randint(0, 256, (8, 1080, 1920, 3)).astype("u1")

    def run():
        x = (photos.astype("f4") / 255) ** 2.2
        grey = 0.299 * x[..., 0] + 0.587 * x[..., 1] + 0.114 * x[..., 2]
        edges = cp.hypot(grey[:, 1:, 1:] - grey[:, :-1, 1:], grey[:, 1:, 1:] - grey[:, 1:, :-1])
        return (cp.clip(edges / edges.max(), 0, 1) * 255).astype("u1")

    return run


@program("imaging")
def signal_to_noise_ratio(cp, rng):
    clean, noisy = rng.randint(0, 256, (2, 32, 1080, 1920)).astype("u1")

    def run():
        error = ((clean.astype("f4") - noisy.astype("f4")) ** 2).mean(axis=(1, 2))
        return 10 * cp.log10(255**2 / error)

    return run


@program("machine learning")
def transformer_block(cp, rng):
    x = rng.randn(8192, 768).astype("f4")
    up, down = (0.03 * rng.randn(*shape).astype("f4") for shape in [(768, 3072), (3072, 768)])
    gain, bias = rng.rand(2, 768, dtype="f4")

    def run():
        h = (x - x.mean(-1, keepdims=True)) / cp.sqrt(x.var(-1, keepdims=True) + 1e-5) * gain + bias
        h = h @ up
        h = 0.5 * h * (1 + cp.tanh(math.sqrt(2 / math.pi) * (h + 0.044715 * h**3)))
        return x + h @ down

    return run


@program("machine learning")
def nearest_neighbours(cp, rng):
    known, asked = rng.randn(20_000, 32).astype("f4"), rng.randn(2000, 32).astype("f4")

    def run():
        distances = (asked**2).sum(1)[:, None] - 2 * asked @ known.T + (known**2).sum(1)
        nearest = cp.argpartition(distances, 10, axis=1)[:, :10]
        return cp.take_along_axis(distances, nearest, 1).mean(axis=1)

    return run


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


@program("tables")
def join_and_filter(cp, rng):
    keys, prices = rng.permutation(1_000_000), rng.rand(1_000_000)
    orders, amounts = rng.randint(0, 1_000_000, 10_000_000), rng.rand(10_000_000)

    def run():
        order = cp.argsort(keys)
        value = prices[order[cp.searchsorted(keys[order], orders)]] * amounts
        return value[(value > 0.2) & (amounts < 0.9)].sum()

    return run


@program("small arrays")
def pendulum_steps(cp, rng):
    start = rng.rand(500)

    def run():
        angle, speed = start.copy(), cp.zeros(500)
        for _ in range(200):
            speed += -0.01 * (9.81 * cp.sin(angle) + 0.1 * speed)
            angle += 0.01 * speed
        return angle

    return run


@program("small arrays")
def shrinking_population(cp, rng):
    start = rng.rand(50_000)

    def run():
        energy = start
        for _ in range(60):
            energy = 0.97 * energy - 0.002 * cp.cos(energy)
            energy = energy[energy > 0]
        return energy

    return run
