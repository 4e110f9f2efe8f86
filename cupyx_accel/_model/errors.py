"""The errors of our own. Bad arguments raise what NumPy raises."""


class UnavailableError(RuntimeError):
    """An accelerator that was asked for is absent, too old, or built for another CUDA."""


class DeclinedError(RuntimeError):
    """No accelerator that may be used takes the call."""


class CompileError(RuntimeError):
    """The compiler refuses a kernel, and would do so again."""


class CaptureError(RuntimeError):
    """The call needs a step that a CUDA graph cannot hold, and its stream is being captured."""


class QuantileRangeError(ValueError):
    """A `q` lies outside its range."""
