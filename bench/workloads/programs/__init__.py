"""Short programs from many fields, written as their users would, with no thought of this package.

Each takes CuPy and a random generator, makes its data, and returns the function that is timed.
They were chosen by field, before any was timed.
"""

from bench.workloads.programs import finance, imaging, learning, simulation, statistics
from bench.workloads.programs.registry import PROGRAMS

__all__ = ["PROGRAMS", "finance", "imaging", "learning", "simulation", "statistics"]
