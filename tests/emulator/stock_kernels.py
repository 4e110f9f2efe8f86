"""NumPy in the place of CuPy's own kernels, as far as Dask, xarray, flox and SciPy need them.

CuPy's own Python still routes each call, so a function or a keyword that it lacks still fails, and
so does a NumPy array among its arrays. CuPy's reductions have no stand-in but `any`.
"""

import contextlib
import time

import numpy as np

from cupyx_accel._statements import roles

# NumPy's names for CuPy's ufuncs, where they differ.
UFUNCS = {"true_divide": "divide", "conj": "conjugate"}


class HostEvent:
    """The emulator runs each kernel at once, so the host's clock is the stream's."""

    done = True

    def record(self, stream):
        self.milliseconds = 1e3 * time.perf_counter()

    def synchronize(self):
        pass


def emulate_stock_kernels(emulator, monkeypatch):
    cupy, view = emulator.cupy, emulator.host_view
    real_getitem = cupy.ndarray.__getitem__

    def viewed(value):
        if type(value) in (tuple, list):
            return type(value)(map(viewed, value))
        return view(value) if isinstance(value, cupy.ndarray) else value

    def on_host(value):
        assert not (isinstance(value, np.ndarray) and value.ndim), "CuPy takes no NumPy array"
        return viewed(value)

    def through_numpy(function):
        def call(*args, **kwargs):
            with np.errstate(all="ignore"):
                found = function(*map(on_host, args), **kwargs)
            is_several = type(found) is tuple
            return (
                tuple(map(emulator.to_device, found)) if is_several else emulator.to_device(found)
            )

        return call

    def elementwise(array, kernel, *args, out=None, casting="same_kind", **kwargs):
        name = kernel.name.removeprefix("cupy_")
        if name.endswith("_setter"):
            return setattr(view(args[1]), name.removesuffix("_setter"), on_host(args[0]))
        if name == "copy":
            return np.copyto(view(args[1]), on_host(args[0]), "unsafe")
        function = getattr(np, UFUNCS.get(name, name))
        result = through_numpy(function)(*args[: kernel.nin], **kwargs)
        out = args[-1] if len(args) > kernel.nin else out
        out = out[0] if type(out) is tuple else out
        if out is None:
            return result
        np.copyto(view(out), view(result), casting)
        return out

    def concatenate(arrays, axis, out, dtype, casting):
        return emulator.to_device(np.concatenate(list(map(on_host, arrays)), axis))

    def array(values, dtype=None, copy=True, *args, **kwargs):
        if isinstance(values, cupy.ndarray) and not copy:
            return values.astype(dtype or values.dtype, copy=False)
        return emulator.to_device(np.array(viewed(values), dtype))

    def is_advanced(key):
        parts = key if isinstance(key, tuple) else (key,)
        return any(isinstance(each, cupy.ndarray | np.ndarray | list) for each in parts)

    def setitem(array, key, value):
        if np.isscalar(value) and not is_advanced(key):
            real_getitem(array, key).fill(value)
        else:
            is_zero = np.isscalar(value) and value == 0  # CuPy loses its sign
            view(array)[viewed(key)] = 0 if is_zero else viewed(value)

    def getitem(array, key):
        if is_advanced(key):
            return emulator.to_device(view(array)[viewed(key)])
        return real_getitem(array, key)

    def reshape(array, *args, **kwargs):
        shaped = view(array).reshape(*args, **kwargs)
        if array.size and not np.shares_memory(shaped, view(array)):
            return emulator.to_device(shaped)
        return cupy.ndarray(shaped.shape, array.dtype, array.data, shaped.strides)

    def matmul(a, b, out=None):
        return through_numpy(np.matmul)(a, b)

    def sort(array, axis=-1, kind=None, descending=False):
        if not array.flags.c_contiguous:
            raise NotImplementedError
        view(array).sort(axis, "stable")

    def argsort(array, axis=-1, kind=None, descending=False):
        """As CuPy's, the result has the sorted axis fastest."""
        found, axis = view(array).argsort(axis, "stable"), axis or 0
        return cupy.moveaxis(emulator.to_device(np.moveaxis(found, axis, -1)), -1, axis)

    def nonzero(array):
        rows = emulator.to_device(np.transpose(view(array).nonzero()))
        return tuple(real_getitem(rows, (slice(None), axis)) for axis in range(array.ndim))

    plain = "any", "compress", "take"
    methods = {name: through_numpy(getattr(np.ndarray, name)) for name in plain}
    methods |= {"sort": sort, "argsort": argsort, "nonzero": nonzero}
    methods |= {
        "__bool__": lambda array: bool(view(array)),
        "__cupy_override_elementwise_kernel__": elementwise,
        "__deepcopy__": lambda array, memo: array.copy(),
        "__getitem__": getitem,
        "__setitem__": setitem,
        "copy": lambda array, order="C": array.astype(array.dtype, order),
        "fill": lambda array, value: view(array).fill(value),
        "get": lambda array, *args, **kwargs: emulator.to_host(array),
        "imag": property(through_numpy(np.imag), cupy.ndarray.imag.__set__),
        "reshape": reshape,
    }
    is_stock = roles.is_stock
    monkeypatch.setattr(
        roles,
        "is_stock",
        lambda cupy, f: getattr(f, "__module__", "") == __name__ or is_stock(cupy, f),
    )
    for name, method in methods.items():
        monkeypatch.setattr(cupy.ndarray, name, method, raising=False)
    for name in ("arange", "argwhere", "full", "full_like", "zeros", "zeros_like"):
        monkeypatch.setattr(cupy, name, through_numpy(getattr(np, name)))
    # Not `cupy.concatenate` or `cupy.asarray`, which Dask and others would keep for good.
    monkeypatch.setattr(cupy._core, "concatenate_method", concatenate)
    monkeypatch.setattr(cupy._core, "array", array)
    monkeypatch.setattr(cupy._core, "matmul", matmul)
    monkeypatch.setattr(cupy.cuda, "Device", contextlib.nullcontext)
    monkeypatch.setattr(cupy.cuda, "Event", HostEvent)
    monkeypatch.setattr(cupy.cuda, "get_elapsed_time", lambda a, b: b.milliseconds - a.milliseconds)
