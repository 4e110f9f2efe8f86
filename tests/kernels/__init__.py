from tests.kernels import groups, order, windows

WIDER_FAMILIES = (order, groups, windows)
