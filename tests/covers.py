"""A plugin that gives the emulator a part of a test's cases, since most cases build a kernel.

`@pytest.mark.cover(2)` keeps enough cases that every pair of values of any two parameters meets.
With 1, each value comes up, and with 0 one case is left. `small=` is the strength for the runs that
may take the route of small arrays, where that differs. `share=0.5` keeps every other case of a
plain list. The host and a GPU always get every case.
"""

import collections
import itertools

import pytest


def cover(cases, strength):
    """Return the positions of a few cases, each a tuple, that hold all combinations of so many."""
    strength = min(strength, len(cases[0]))
    held = [set(itertools.combinations(enumerate(case), strength)) for case in cases]
    missing, uses, chosen = set().union(*held), collections.Counter(), []

    def merit(position):
        return len(held[position] & missing), -sum(map(uses.get, enumerate(cases[position])))

    uses.update({value: 0 for case in cases for value in enumerate(case)})
    while missing:
        chosen.append(max(range(len(cases)), key=merit))
        missing -= held[chosen[-1]]
        uses.update(enumerate(cases[chosen[-1]]))
    return chosen


def case_of(item):
    """Return what tells apart the values of each parameter. Names given together count as one."""
    values, case = dict(item.callspec.params), []
    for mark in item.iter_markers("parametrize"):
        names = mark.args[0]
        names = names.replace(",", " ").split() if isinstance(names, str) else names
        case.append(tuple(id(values.pop(name)) for name in names))
    return (*case, *map(id, values.values()))


def emulated_route(item):
    """Return "planned" or "small", or None for a case that does not run on the emulator."""
    words = [value for value in item.callspec.params.values() if isinstance(value, str)]
    if "emulator-small" in words:
        return "small"
    is_emulated = "emulator" in item.fixturenames or any("emulator" in word for word in words)
    return "planned" if is_emulated else None


def kept_cases(items, route, strength=99, *, small=None, share=1):
    if route == "small":
        items = items[::-1]  # so that the two routes share few cases
        strength = strength if small is None else small
    chosen = sorted(cover([case_of(item) for item in items], strength))
    return [items[each] for i, each in enumerate(chosen) if i * share % 1 < share]


def pytest_addoption(parser):
    parser.addoption("--every-case", action="store_true", help="leave nothing to a GPU's tests")


@pytest.fixture
def every_case(request):
    return request.config.getoption("--every-case")


@pytest.hookimpl(tryfirst=True)  # so that `-k` picks from the cover, and does not change it
def pytest_collection_modifyitems(config, items):
    if config.getoption("--every-case"):
        return
    tests, spare = collections.defaultdict(list), set()
    for item in items:
        is_marked = item.get_closest_marker("cover") and hasattr(item, "callspec")
        if is_marked and (route := emulated_route(item)):
            tests[item.function, route].append(item)
    for (_, route), cases in tests.items():
        mark = cases[0].get_closest_marker("cover")
        spare |= set(cases) - set(kept_cases(cases, route, *mark.args, **mark.kwargs))
    config.hook.pytest_deselected(items=list(spare))
    items[:] = [item for item in items if item not in spare]
