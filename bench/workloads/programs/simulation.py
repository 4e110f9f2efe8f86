"""Simulations on grids and of particles, and loops over small arrays."""

import math

from bench.workloads.programs.registry import program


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


@program("simulation")
def particles_on_a_mesh(cp, rng):
    start, cells = rng.rand(4_000_000), 4096

    def run():
        x, v = start.copy(), cp.zeros_like(start)
        for _ in range(10):
            cell = (x * cells).astype("i4") % cells
            density = cp.bincount(cell, minlength=cells) * (cells / len(x)) - 1
            v += 0.01 * cp.cumsum(density)[cell] / cells
            x = (x + 0.01 * v) % 1
        return v

    return run


@program("small arrays")
def particle_swarm(cp, rng):
    start, pulls = 10 * rng.rand(256, 30) - 5, rng.rand(40, 2, 256, 30)

    def run():
        x, v, best, least = start.copy(), cp.zeros_like(start), start.copy(), cp.full(256, cp.inf)
        for own, social in pulls:
            cost = (x**2 - 10 * cp.cos(2 * math.pi * x) + 10).sum(axis=1)
            better = cost < least
            best[better], least[better] = x[better], cost[better]
            v = 0.7 * v + 1.5 * own * (best - x) + 1.5 * social * (best[least.argmin()] - x)
            x += v
        return least

    return run
