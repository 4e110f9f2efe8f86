"""cuBLASLt's product, with as much of the epilogue as it computes by our formulas."""

from functools import partial
from typing import ClassVar

from cupyx_accel._backends.base import Backend, Plan, Planners, Refusal
from cupyx_accel._backends.cublaslt import algorithms, binding, padding
from cupyx_accel._backends.cublaslt.products import layout, most_fused, product_plan
from cupyx_accel._backends.cublaslt.trials import runner_on_trial
from cupyx_accel._model.requests.matmul import MatmulRequest

_ON_TRIAL = (
    ", if the first call finds an algorithm whose relu keeps NaN;"
    " if not, or until then in a capture, one pass for relu"
)


def _plan_matmul(request: MatmulRequest) -> Plan | Refusal:
    gemm = layout(request)
    if isinstance(gemm, Refusal):
        return gemm
    if padding.gains_by_padding(request, gemm):
        return padding.plan_padded(request, gemm, _plan_matmul)
    product = most_fused(request, gemm, padding.gains_by_fused_relu(request, gemm))
    if product is not None:
        plan = product_plan(product)
        if not algorithms.is_on_trial(product.selection):
            return plan
        if (with_pass := most_fused(request, gemm, may_fuse_relu=False)) is not None:
            return Plan(plan.strategy + _ON_TRIAL, partial(runner_on_trial, with_pass))
    return Refusal("it has no algorithm for these shapes and alignments")


class CublasLt(Backend):
    name = "cublaslt"
    planners: ClassVar[Planners] = {MatmulRequest: _plan_matmul}

    def probe(self) -> str:
        return binding.version()
