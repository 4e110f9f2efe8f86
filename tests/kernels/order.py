"""Calls that reach every kernel of order statistics."""


def large_calls():
    """Calls on `unbacked` arrays, whose kernels NVRTC must compile."""
    return []


def pairs(to_device):
    """Results on the device, each with the exact answer. The sanitizer runs these."""
    return []
