"""The command line: `python -m cupyx_accel`."""

import argparse
import contextlib
from collections.abc import Sequence

from cupyx_accel import __version__
from cupyx_accel._backends.registry import BACKENDS
from cupyx_accel._cli.libraries import describe_libraries
from cupyx_accel._cli.programs import run_module, run_script
from cupyx_accel._dispatch.priority import get_accelerators
from cupyx_accel._report import reporting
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
    print("libraries:")
    for name, state in describe_libraries():
        print(f"  {name:<18}{state}")
    try:
        print(f"order: {', '.join(get_accelerators())}")
    except ValueError as error:
        raise SystemExit(f"error: {error}") from error


def _run(arguments: argparse.Namespace) -> None:
    target, *rest = arguments.program
    run = run_module if arguments.is_module else run_script
    with reporting() if arguments.report else contextlib.nullcontext():
        run(target, rest)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m cupyx_accel")
    commands = parser.add_subparsers(dest="command", required=True)
    info = commands.add_parser("info", help="show the device, the accelerators and the libraries")
    info.set_defaults(action=_info)
    run = commands.add_parser(
        "run",
        help="run a program with the overrides on",
        usage="%(prog)s [-h] [--report] (script | -m module) [argument ...]",
    )
    run.add_argument(
        "--report",
        action="store_true",
        help="end with a report of where the time went, on standard error",
    )
    run.add_argument("-m", dest="is_module", action="store_true", help="the program is a module")
    run.add_argument("program", nargs=argparse.REMAINDER, help="the program and its arguments")
    run.set_defaults(action=_run)
    arguments = parser.parse_args(argv)
    if arguments.command == "run" and not arguments.program:
        run.error("name a script, or a module after -m")
    arguments.action(arguments)
