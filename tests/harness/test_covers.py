"""A cover holds what it promises, and takes cases from the emulator alone."""

import itertools

import pytest

from tests.commands import python
from tests.covers import cover


@pytest.mark.parametrize(("strength", "most"), [(0, 1), (1, 5), (2, 24), (9, 120)])
def test_a_few_cases_hold_every_combination(strength, most):
    cases = list(itertools.product(range(5), range(4), range(3), range(2)))
    chosen = [cases[position] for position in cover(cases, strength)]
    assert 0 < len(chosen) <= most
    for places in itertools.combinations(range(4), min(strength, 4)):
        held, wanted = (
            {tuple(case[i] for i in places) for case in each} for each in (chosen, cases)
        )
        assert held == wanted


TESTS = """
import pytest

@pytest.fixture(params=["host", "emulator", "emulator-small", "native"])
def machine(): ...

@pytest.mark.cover(1, small=0)
@pytest.mark.parametrize(("a", "b"), [(0, 0), (0, 1), (1, 0), (1, 1)])
@pytest.mark.parametrize("c", [0, 1])
def test_product(machine, a, b, c): ...

@pytest.mark.cover(share=0.5)
@pytest.mark.parametrize("a", range(6))
def test_list(machine, a): ...
"""


@pytest.mark.parametrize(
    ("options", "expected"),
    [([], [8, 4, 1, 8, 6, 3, 3, 6]), (["--every-case"], [8, 8, 8, 8, 6, 6, 6, 6])],
)
def test_the_cases_of_each_machine(tmp_path, options, expected):
    (tmp_path / "test_it.py").write_text(TESTS)
    arguments = ["-m", "pytest", "-p", "tests.covers", "--collect-only", "-q", *options]
    listed = python(*arguments, cwd=tmp_path, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1").stdout
    names = listed.replace("emulator-small", "small")
    machines = ["host", "emulator", "small", "native"]
    counts = [names.count(f"{test}[{each}-") for test in ("product", "list") for each in machines]
    assert counts == expected, listed
