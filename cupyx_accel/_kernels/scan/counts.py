"""The running totals of counts, which turn them into places for other families' kernels."""

from cupyx_accel._kernels.common.steps import Operand, Steps
from cupyx_accel._kernels.scan import plan_scan
from cupyx_accel._model.formula import FormulaBuilder
from cupyx_accel._model.operators import Options, ResolvedDtypes
from cupyx_accel._model.requests.scan import ScanRequest
from cupyx_accel._ops.arithmetic import SUM


def accumulate(steps: Steps, counts: Operand, axis: int) -> None:
    """Add to each count, in place, all those before it along the axis."""
    builder, dtype, spec = FormulaBuilder(), counts.dtype, counts.spec
    total = SUM.apply(builder.input(dtype), ResolvedDtypes(dtype, (dtype,)), Options())
    request = ScanRequest("cumsum", builder.formula(*total), (spec,), spec.shape, (axis,))
    (scan,) = plan_scan(request, [spec], steps.device)
    steps.add(scan.launch, counts, counts)
