"""Our own kernels."""

from functools import partial

from cupyx_accel._backends.base import Backend, Plan, Refusal
from cupyx_accel._backends.kernel_runners import kernel_runner, kernel_target, unsupported_dtype
from cupyx_accel._kernels.reductions import plan_reduction
from cupyx_accel._kernels.scans import plan_scan
from cupyx_accel._model.requests import Reduction, Scan
from cupyx_accel._runtime import compiler
from cupyx_accel._runtime.gpu import gpu


class Native(Backend):
    name = "native"
    serves = (Reduction, Scan)

    def probe(self) -> str:
        return f"CuPy {gpu().cupy.__version__}, NVRTC {compiler.version()}"

    def plan(self, request: Reduction | Scan) -> Plan | Refusal:
        if refusal := unsupported_dtype(request):
            return refusal
        assert request.device is not None
        device, target = gpu().facts(request.device), kernel_target(request)
        if isinstance(request, Reduction):
            launches = [plan_reduction(request, target, device)]
        else:
            launches = plan_scan(request, target, device)
        return Plan(launches[0].strategy, partial(kernel_runner, request, target, launches))
