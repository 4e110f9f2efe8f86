"""The disk cache may be anything at all: a build still gives the right kernel."""

import errno
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

from cupyx_accel._model.plan import Program
from cupyx_accel._runtime import compiler

pytest.importorskip("cupy")

SOURCE = '#include "value.cuh"\nextern "C" __global__ void probe(int* out) { *out = kValue; }'


def program(value=1):
    return Program("probe", SOURCE, lambda: {"value.cuh": f"constexpr int kValue = {value};"})


def build(_=None):
    return compiler.build(program(), 90)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CUPY_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("CUPY_CACHE_IN_MEMORY", raising=False)
    return tmp_path / "cupyx_accel"


@pytest.fixture
def expected():
    return compiler.compile_program(program(), 90)


def test_a_second_build_compiles_nothing(folder, expected, monkeypatch):
    assert build() == expected
    monkeypatch.delattr(compiler, "compile_program")
    assert build() == expected


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-100], lambda b: b[:200] + bytes([b[200] ^ 1]) + b[201:]]
)
def test_a_damaged_file_is_replaced(folder, expected, damage):
    build()
    (path,) = folder.iterdir()
    sound = path.read_bytes()
    path.write_bytes(damage(sound))
    assert build() == expected
    assert path.read_bytes() == sound


@pytest.mark.parametrize("code", [errno.EROFS, errno.EACCES, errno.ENOSPC])
def test_a_read_only_or_full_disk(folder, expected, monkeypatch, code):
    def write_half(path, data):
        if code == errno.ENOSPC:
            with path.open("wb") as file:
                file.write(data[:100])
        raise OSError(code, "no")

    monkeypatch.setattr(Path, "write_bytes", write_half)
    assert build() == expected
    assert list(folder.iterdir()) == []


def test_a_file_where_the_folder_should_be(folder, expected):
    folder.write_text("")
    assert build() == expected


def test_in_memory_only(folder, expected, monkeypatch):
    monkeypatch.setenv("CUPY_CACHE_IN_MEMORY", "1")
    assert build() == expected
    assert not folder.exists()


def test_eight_processes_at_once(folder, expected):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["cupy", "cupyx_accel", "pytest"])  # once, for all eight
    with ProcessPoolExecutor(8, context) as pool:
        assert set(pool.map(build, range(8))) == {expected}
    assert len(list(folder.iterdir())) == 1


def test_a_changed_header_source_architecture_or_compiler_is_a_miss(folder, monkeypatch):
    builds = [(program(), 90), (program(2), 90), (program(), 80)]
    builds.append((program()._replace(source=SOURCE.replace("= k", "= -k")), 90))
    assert len({compiler.build(*each) for each in builds}) == 4
    monkeypatch.setattr(compiler, "_identity", lambda: "another patch release")
    build()
    assert len(list(folder.iterdir())) == 5
