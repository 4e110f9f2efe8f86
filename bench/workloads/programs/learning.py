"""Optimisation and machine learning."""

import itertools
import math

from bench.workloads.programs.registry import program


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


@program("machine learning")
def perceptron_inference(cp, rng):
    sizes = 784, 1024, 1024, 10
    layers = [
        (0.03 * rng.randn(n, m).astype("f4"), rng.rand(m, dtype="f4"))
        for n, m in itertools.pairwise(sizes)
    ]
    images = rng.rand(8192, 784, dtype="f4")

    def run():
        x = images
        for weights, bias in layers[:-1]:
            x = cp.maximum(x @ weights + bias, 0)
        scores = x @ layers[-1][0] + layers[-1][1]
        odds = cp.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    return run


@program("machine learning")
def hidden_markov_model(cp, rng):
    from cupyx.scipy.special import logsumexp

    moves, seen = cp.log(rng.rand(32, 32, dtype="f4")), cp.log(rng.rand(200, 64, 32, dtype="f4"))

    def run():
        alpha = seen[0]
        for emission in seen[1:]:
            alpha = logsumexp(alpha[:, :, None] + moves, axis=1) + emission
        return logsumexp(alpha, axis=1)

    return run
