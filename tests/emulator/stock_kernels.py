"""NumPy in the place of the kernels of CuPy's that join Dask's chunks.

CuPy's own Python still routes each call, so a function or a keyword that it lacks still fails, and
so does a NumPy array among its arrays.
"""

import numpy as np


def emulate_stock_kernels(emulator, monkeypatch):
    cupy, view = emulator.cupy, emulator.host_view

    def on_host(value):
        assert not isinstance(value, np.ndarray), "CuPy takes no NumPy array"
        return view(value) if isinstance(value, cupy.ndarray) else value

    def through_numpy(function):
        def call(*args, **kwargs):
            with np.errstate(all="ignore"):
                return emulator.to_device(function(*map(on_host, args), **kwargs))

        return call

    def elementwise(array, kernel, *args, **kwargs):
        name = kernel.name.removeprefix("cupy_")
        if name.endswith("_setter"):
            return setattr(view(args[1]), name.removesuffix("_setter"), on_host(args[0]))
        if name == "copy":
            return np.copyto(view(args[1]), on_host(args[0]), "unsafe")
        return through_numpy(getattr(np, name))(*args, **kwargs)

    def concatenate(arrays, axis, out, dtype, casting):
        return emulator.to_device(np.concatenate(list(map(on_host, arrays)), axis))

    methods = {name: through_numpy(getattr(np.ndarray, name)) for name in ("any", "astype", "copy")}
    methods["__bool__"] = lambda array: bool(view(array))
    methods["fill"] = lambda array, value: view(array).fill(value)
    methods["__cupy_override_elementwise_kernel__"] = elementwise
    for name, method in methods.items():
        monkeypatch.setattr(cupy.ndarray, name, method, raising=False)
    monkeypatch.setattr(cupy, "zeros_like", through_numpy(np.zeros_like))
    # Not `cupy.concatenate`, which Dask would keep for good.
    monkeypatch.setattr(cupy._core, "concatenate_method", concatenate)
