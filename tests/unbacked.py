"""CuPy arrays of any size with no memory behind them: enough to plan, never to run."""

import contextlib

import cupyx_accel as ca
from cupyx_accel._dispatch.plans import forget_runners
from cupyx_accel._runtime import compiler

LAUNCHING = (
    "_runtime.schedules",
    "_backends.user_kernels",
    "_backends.kernel_plans",
    "_backends.matmul_plans",
)


def unbacked(shape, dtype="f4"):
    import cupy

    memory = cupy.cuda.UnownedMemory(1 << 40, 1 << 40, None, 0)
    return cupy.ndarray(shape, dtype, cupy.cuda.MemoryPointer(memory, 0))


@contextlib.contextmanager
def launching_through(monkeypatch, launcher):
    forget_runners()
    with monkeypatch.context() as patch:
        for module in LAUNCHING:
            patch.setattr(f"cupyx_accel.{module}.launcher", launcher)
        yield
    forget_runners()


def launches_of(monkeypatch, call, backend="native"):
    """What `call` would launch."""
    launches = []

    def record(launch, device, **options):
        launches.append(launch)
        return lambda *addresses: None

    with launching_through(monkeypatch, record), ca.accelerators(backend, strict=True):
        call()
    return launches


def refusal_of(program, architecture):
    """What NVRTC's front end has against a program, or None. It makes no code, and so is quick."""
    checked = program._replace(options=(*program.options, "--fdevice-syntax-only"))
    try:
        compiler.compile_program(checked, architecture)
    except RuntimeError as error:
        return str(error).replace(program.source, "")
    return None
