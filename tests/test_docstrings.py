"""Every public function explains its parameters, and its examples hold."""

import doctest
import inspect
import re

import numpy as np
import pytest

import cupyx_accel as ca
from tests.commands import ROOT, python

FUNCTIONS = [name for name in ca.__all__ if inspect.isfunction(getattr(ca, name))]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_is_explained(name):
    function = getattr(ca, name)
    headings = re.findall(r"^(\S.*?) : ", inspect.getdoc(function), re.MULTILINE)
    explained = {each.strip("*") for heading in headings for each in heading.split(", ")}
    assert set(inspect.signature(function).parameters) <= explained


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_examples_hold(name):
    text, report = inspect.getdoc(getattr(ca, name)), []
    examples = doctest.DocTestParser().get_doctest(text, {"np": np, "ca": ca}, name, None, None)
    failed, attempted = doctest.DocTestRunner().run(examples, out=report.append)
    assert attempted > 0
    assert not failed, "".join(report)


def test_the_package_loads_without_docstrings():
    done = python("-OO", "-c", "import cupyx_accel; print(cupyx_accel.sum([1, 2]))")
    assert done.stdout == "3\n", done.stderr


def test_the_table_of_functions_has_them_all():
    page = (ROOT / "docs" / "functions.md").read_text("utf-8")
    table = page.partition("## Every function")[2].partition("\n## ")[0]
    listed = {
        name
        for row in table.splitlines()
        for name in re.findall(r"`(\w+)`", row.split("|")[1] if "|" in row else "")
    }
    computing = {
        name for name in FUNCTIONS if "Returns\n-------\n" in inspect.getdoc(getattr(ca, name))
    }
    assert computing - {"explain", "fuse", "report"} == listed
