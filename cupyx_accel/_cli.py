"""The command line: `python -m cupyx_accel`."""

import argparse
from collections.abc import Sequence

from cupyx_accel import __version__
from cupyx_accel._backends.registry import BACKENDS
from cupyx_accel._dispatch.priority import get_accelerators
from cupyx_accel._runtime.gpu import gpu


def _describe_device() -> str:
    try:
        runtime = gpu().cupy.cuda.runtime
        device = gpu().current_device()
        properties = runtime.getDeviceProperties(device)
    except RuntimeError as error:
        return f"none, so only host arrays can be used ({error})"
    return (
        f"{properties['name'].decode()} (GPU {device}, "
        f"compute capability {properties['major']}.{properties['minor']}, "
        f"{properties['multiProcessorCount']} multiprocessors)"
    )


def _info(arguments: argparse.Namespace) -> None:
    print(f"cupyx_accel {__version__}")
    print(f"device: {_describe_device()}")
    print("accelerators:")
    for name, backend in BACKENDS.items():
        version, problem = backend.installation
        print(f"  {name:<12}{f'missing: {problem}' if problem else version}")
    try:
        print(f"order: {', '.join(get_accelerators())}")
    except ValueError as error:
        raise SystemExit(f"error: {error}") from error


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m cupyx_accel")
    commands = parser.add_subparsers(dest="command", required=True)
    info = commands.add_parser("info", help="show the device, the accelerators and their order")
    info.set_defaults(action=_info)
    arguments = parser.parse_args(argv)
    arguments.action(arguments)
