"""Our operators in a kernel built on `cub::BlockReduce`."""

from functools import partial

from cupyx_accel._backends.base import Backend, Plan, Refusal
from cupyx_accel._backends.kernel_runners import kernel_runner, kernel_target, unsupported_dtype
from cupyx_accel._kernels.reduce_cub_block import plan_cub_block
from cupyx_accel._kernels.reductions import reduction_problem
from cupyx_accel._model.requests import Reduction
from cupyx_accel._runtime import compiler, cub
from cupyx_accel._runtime.gpu import gpu

_MOST_BLOCKS = 2**31 - 1


class CubBlock(Backend):
    name = "cub_block"
    serves = (Reduction,)

    def probe(self) -> str:
        gpu()  # reports a missing CuPy first
        cub.include_directories()
        return f"CUB {cub.version()}, NVRTC {compiler.version()}"

    def plan(self, request: Reduction) -> Plan | Refusal:
        if refusal := unsupported_dtype(request):
            return refusal
        assert request.device is not None
        target = kernel_target(request)
        problem = reduction_problem(request, target, gpu().facts(request.device))
        kept, reduced = problem.layout.kept, problem.layout.reduced
        if kept and reduced and kept[-1].pace < reduced[-1].pace:
            return Refusal("the fastest axis is not reduced, so its loads would not coalesce")
        launch = plan_cub_block(problem)
        if launch.blocks > _MOST_BLOCKS:
            return Refusal("a grid cannot hold a block for each output")
        return Plan(launch.strategy, partial(kernel_runner, request, target, [launch]))
