"""The `numpy` back end: host arrays, with the accuracy of the kernels."""

from functools import partial
from typing import ClassVar

import numpy as np

from cupyx_accel._backends.base import Backend, Plan, Planners
from cupyx_accel._backends.host import groups, order, windows
from cupyx_accel._backends.host.formulas import fused_on_host, map_on_host
from cupyx_accel._backends.host.matmul import matmul_on_host
from cupyx_accel._backends.host.reductions import reduce_on_host
from cupyx_accel._backends.host.scans import scan_on_host
from cupyx_accel._model.requests.fused import FusedRequest
from cupyx_accel._model.requests.map import MapRequest
from cupyx_accel._model.requests.matmul import MatmulRequest
from cupyx_accel._model.requests.reduce import ReduceRequest
from cupyx_accel._model.requests.scan import ScanRequest

_STRATEGY = "NumPy, accumulating in float64 or wider"


def _plan_reduction(request: ReduceRequest) -> Plan:
    return Plan(_STRATEGY, lambda: partial(reduce_on_host, request))


def _plan_scan(request: ScanRequest) -> Plan:
    return Plan(_STRATEGY, lambda: partial(scan_on_host, request))


def _plan_map(request: MapRequest) -> Plan:
    return Plan("NumPy's ufuncs", lambda: partial(map_on_host, request))


def _plan_fused(request: FusedRequest) -> Plan:
    strategy = f"{_STRATEGY}, in {len(request.stages)} stages"
    return Plan(strategy, lambda: partial(fused_on_host, request))


def _plan_matmul(request: MatmulRequest) -> Plan:
    return Plan(f"numpy.matmul, then {request.epilogue}", lambda: partial(matmul_on_host, request))


class Numpy(Backend):
    name = "numpy"
    on_host = True
    planners: ClassVar[Planners] = {
        ReduceRequest: _plan_reduction,
        ScanRequest: _plan_scan,
        MapRequest: _plan_map,
        FusedRequest: _plan_fused,
        MatmulRequest: _plan_matmul,
        **order.PLANNERS,
        **groups.PLANNERS,
        **windows.PLANNERS,
    }

    def probe(self) -> str:
        return f"NumPy {np.__version__}"
