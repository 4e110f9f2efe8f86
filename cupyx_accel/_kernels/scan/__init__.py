"""Picks the kernel for a scan."""

from collections.abc import Sequence

from cupyx_accel._kernels.common.traits import kernel_traits
from cupyx_accel._kernels.map import plan_fill
from cupyx_accel._kernels.scan.columns import plan_columns, suits_columns
from cupyx_accel._kernels.scan.tiles import plan_tiles
from cupyx_accel._model.arrays import ArraySpec, kept_shape
from cupyx_accel._model.layout import scan_layout
from cupyx_accel._model.plan import Device, Step
from cupyx_accel._model.requests.scan import ScanRequest


def plan_scan(
    request: ScanRequest, outputs: Sequence[ArraySpec], device: Device
) -> tuple[Step, ...]:
    layout = scan_layout(request, outputs)
    traits = kernel_traits(
        request.formula, tuple([array.dtype for array in outputs]), request.usage
    )
    if suits_columns(request, layout, traits, device):
        scan = Step(plan_columns(request, layout, traits, device))
    else:
        scan = Step(plan_tiles(request, outputs, layout, traits, device))
    if not request.include_initial:
        return (scan,)
    (output,) = outputs
    shape = kept_shape(output.shape, [request.result_axis])
    fill = plan_fill(request.reducer.identity(output.dtype), output._replace(shape=shape))
    return scan, Step(fill, (("result", 0),))
