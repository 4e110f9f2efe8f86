"""`python -m cupyx_accel run`."""

import py_compile
import re
import zipapp

import pytest

from tests.commands import python
from tests.machines import HAS_CUPY

PROGRAM = """\
import sys
import sibling
cupy = sys.modules.get("cupy")
print(__name__, sys.argv[1:], bool(cupy) and "sum" in vars(cupy.ndarray))
"""


def run(directory, *arguments):
    return python("-m", "cupyx_accel", "run", *arguments, cwd=directory)


@pytest.mark.parametrize("as_module", [False, True])
def test_a_program_runs_overridden_with_its_own_arguments(tmp_path, as_module):
    home = tmp_path / "app"
    home.mkdir()
    (home / "program.py").write_text(PROGRAM)
    (home / "sibling.py").touch()
    arguments = ["--report", "-m", "--", "-h", "x y"]
    if as_module:
        done = run(home, "-m", "program", *arguments)
    else:
        done = run(tmp_path, "app/program.py", *arguments)
    assert (done.stdout, done.stderr) == (f"__main__ {arguments} {HAS_CUPY}\n", "")


SELF_PORTRAIT = """\
import atexit, pickle, sys, threading

def late():
    print(pickle.loads(pickle.dumps(late)) is late, sys.argv)

print(__file__, late.__code__.co_filename, __package__, __spec__ and __spec__.name, sys.path[0])
threading.Thread(target=lambda: (threading.main_thread().join(), late())).start()
atexit.register(late)
"""


@pytest.mark.parametrize(
    "program", ["app/tool.py", "tool.pyc", "app", "app.pyz", "-m app.tool", "-m app"]
)
def test_a_program_sees_itself_as_under_python_even_after_its_last_line(tmp_path, program):
    home = tmp_path / "app"
    home.mkdir()
    for name in ("tool.py", "__main__.py"):
        (home / name).write_text(SELF_PORTRAIT)
    py_compile.compile(home / "tool.py", tmp_path / "tool.pyc")
    zipapp.create_archive(home)
    expected, got = python(*program.split(), cwd=tmp_path), run(tmp_path, *program.split())
    assert expected.stdout.count("True") == 2
    assert (got.stdout, got.stderr) == (expected.stdout, "")


@pytest.mark.parametrize(("ending", "status"), [("raise SystemExit(3)", 3), ("1 / 0", 1)])
def test_the_report_comes_however_the_program_ends(tmp_path, ending, status):
    (tmp_path / "program.py").write_text(
        f"import cupyx_accel as ca\nprint(ca.sum([1]), ca.sum([2]), ca.cummax([3]))\n{ending}"
    )
    done = run(tmp_path, "--report", "program.py")
    assert (done.returncode, done.stdout) == (status, "1 2 [3]\n")
    table = [line.split() for line in done.stderr.splitlines()[2:4]]
    assert table == [["cummax", "numpy", "1"], ["sum", "numpy", "2"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name a script"),
        (["gone.py"], "no script 'gone.py'"),
        (["."], "no __main__.py"),
        (["-m", "gone"], "no module 'gone'"),
        (["-m", "gone.too"], "no module 'gone.too'"),
        (["-m", "email"], "no module 'email.__main__'"),
    ],
)
def test_a_missing_program_gets_a_plain_error(tmp_path, arguments, message):
    done = run(tmp_path, *arguments)
    assert done.returncode != 0
    assert message in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.gpu
def test_the_report_of_an_unchanged_cupy_program(tmp_path):
    (tmp_path / "program.py").write_text(
        "import cupy, numpy\n"
        "x = cupy.array([[1.0, 2.0], [4.0, 3.0]])\n"
        "print(x.sum(), numpy.sum(x), x.argmax((0, 1)))\n"
    )
    done = run(tmp_path, "--report", "program.py")
    assert done.stdout == "10.0 10.0 2\n", done.stderr
    lines = (line for line in done.stderr.splitlines() if line.startswith(("  argmax", "  sum")))
    rows = sorted(re.sub(r" +[\d.]+  (?=program)", " ", row) for row in lines)
    assert [" ".join(row.split()) for row in rows] == [
        "argmax stock CuPy 1 program.py:3 only CuPy finds an index over several axes",
        "sum native 2 program.py:3",
    ]
    assert "the run took" in done.stderr
