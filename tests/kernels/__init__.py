from tests.kernels import groups, layouts, order, selection, windows

WIDER_FAMILIES = (layouts, order, groups, windows, selection)
