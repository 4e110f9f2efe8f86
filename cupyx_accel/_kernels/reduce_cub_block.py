"""The planner of reduce_cub_block.cu."""

import dataclasses

from cupyx_accel._kernels.integers import ceil_div
from cupyx_accel._kernels.parameters import Field, axes_field, rank
from cupyx_accel._kernels.source import THREADS
from cupyx_accel._kernels.tiling import Problem
from cupyx_accel._kernels.types import instantiate
from cupyx_accel._model.layout import count
from cupyx_accel._model.program import Launch

_LOADS = 8


def plan_cub_block(problem: Problem) -> Launch:
    kept, reduced = problem.layout.kept, problem.layout.reduced
    splitting = problem.split(1, ceil_div(count(reduced), _LOADS * THREADS))
    fields: Field = axes_field(reduced), splitting.work(count(reduced), _LOADS * THREADS)
    kernel = instantiate("ReduceCubBlock", problem.task.type, rank(kept), rank(reduced), _LOADS)
    strategy = "cub::BlockReduce, a block for each output"
    launch = problem.launch(strategy, "reduce_cub_block.cu", kernel, 1, splitting.splits, fields)
    return dataclasses.replace(launch, program=launch.program._replace(uses_cub=True))
