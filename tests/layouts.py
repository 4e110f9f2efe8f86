"""Named views, each of which works on NumPy and CuPy arrays alike."""

VIEWS = {
    "plain": lambda x: x,
    "fortran": lambda x: x.T,
    "rotated": lambda x: x.transpose(*range(1, x.ndim), 0),
    "offset": lambda x: x.reshape(-1)[1 : 1 + x[1:].size].reshape(x[1:].shape),
    "cropped": lambda x: x[(slice(1, -1),) * x.ndim],
    "stepped": lambda x: x[..., ::3],
    "upside_down": lambda x: x[::-1],
    "mirrored": lambda x: x[..., ::-1],
}
