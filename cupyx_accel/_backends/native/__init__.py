"""Our own kernels."""

from typing import ClassVar

from cupyx_accel._backends.base import Backend, Plan, Planners, Refusal
from cupyx_accel._backends.kernel_plans import (
    kernel_outputs,
    kernel_plan,
    refusal_of_kernels,
    schedule_plan,
)
from cupyx_accel._backends.native import groups, masks, order, stock_maps, windows
from cupyx_accel._backends.user_kernels import plan_user_kernel
from cupyx_accel._kernels.common.traits import reason_operands_do_not_fit
from cupyx_accel._kernels.detours import schedule_reduction, schedule_scan
from cupyx_accel._kernels.fused import plan_fused
from cupyx_accel._kernels.map import plan_map
from cupyx_accel._kernels.reduce.small import plan_small
from cupyx_accel._kernels.scan.small import plan_small_scan
from cupyx_accel._kernels.window.sliding import plan_sliding
from cupyx_accel._model import small
from cupyx_accel._model.plan import Schedule, Step
from cupyx_accel._model.requests.fused import FusedRequest
from cupyx_accel._model.requests.map import MapRequest
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._model.requests.scan import ScanRequest
from cupyx_accel._model.requests.user_kernel import UserKernelRequest
from cupyx_accel._runtime import compiler
from cupyx_accel._runtime.gpu import gpu


def _plan_reduction(request: ReduceRequest) -> Plan | Refusal:
    if refusal := refusal_of_kernels(request):
        return refusal
    outputs = kernel_outputs(request)
    if small.is_small(request, small.MAX_REDUCED_SIZE):
        return kernel_plan(request, Schedule(outputs, (Step(plan_small(request, outputs[0])),)))
    device = gpu().facts(request.device)
    if moving := plan_sliding(request, outputs, device):
        return kernel_plan(request, Schedule(outputs, (Step(moving),)))
    return kernel_plan(request, schedule_reduction(request, outputs, device))


def _plan_scan(request: ScanRequest) -> Plan | Refusal:
    if refusal := refusal_of_kernels(request):
        return refusal
    # A scan reads each element before it writes that place.
    outputs = kernel_outputs(request, works_in_place=not request.include_initial)
    if small.is_small(request, small.MAX_SCANNED_SIZE) and not request.include_initial:
        return kernel_plan(
            request, Schedule(outputs, (Step(plan_small_scan(request, outputs[0])),))
        )
    return kernel_plan(request, schedule_scan(request, outputs, gpu().facts(request.device)))


def _plan_map(request: MapRequest) -> Plan | Refusal:
    if refusal := refusal_of_kernels(request):
        return refusal
    outputs = kernel_outputs(request)
    launch = plan_map(request.formula, request.inputs, outputs, "a formula")
    return kernel_plan(request, Schedule(outputs, (Step(launch),)))


def _plan_fused(request: FusedRequest) -> Plan | Refusal:
    for stage in request.stages:
        if reason := reason_operands_do_not_fit(stage.formula):
            return Refusal(reason)
        if refusal := refusal_of_kernels(stage.request(request.function, request.inputs)):
            return refusal
    return schedule_plan(request, plan_fused(request, gpu().facts(request.device)))


class Native(Backend):
    name = "native"
    planners: ClassVar[Planners] = {
        ReduceRequest: _plan_reduction,
        ScanRequest: _plan_scan,
        MapRequest: _plan_map,
        FusedRequest: _plan_fused,
        UserKernelRequest: plan_user_kernel,
        **stock_maps.PLANNERS,
        **masks.PLANNERS,
        **order.PLANNERS,
        **groups.PLANNERS,
        **windows.PLANNERS,
    }

    def probe(self) -> str:
        return f"CuPy {gpu().cupy.__version__}, NVRTC {compiler.version()}"
