"""Sorts out which tests can run where: `-m "not lab"` needs no server and no PHP."""

import sys
from functools import cache
from types import CodeType, FunctionType

import pytest

from tests.lab import php
from tests.lab.process import Resource


def _names(code):
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


@cache
def uses_lab(function):
    """Whether it names one of the lab's servers or PHP, itself or through the tests' helpers."""
    waiting, seen = [function], set()
    while waiting:
        thing = waiting.pop()
        if thing is php or (isinstance(thing, type) and issubclass(thing, Resource)):
            return True
        is_ours = isinstance(thing, FunctionType) and thing.__module__.startswith("tests.")
        if is_ours and thing not in seen:
            seen.add(thing)
            waiting += map(thing.__globals__.get, _names(thing.__code__))
    return False


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        fixtures = [
            each.func for defs in item._fixtureinfo.name2fixturedefs.values() for each in defs
        ]
        if any(map(uses_lab, [item.function, *fixtures])):
            item.add_marker("lab")
        if sys.platform == "win32" and item.get_closest_marker("posix"):
            item.add_marker(pytest.mark.skip(reason="needs a POSIX system"))
