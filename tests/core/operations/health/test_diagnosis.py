"""Each fault, planted in WordPress, gives its finding and no other, and its fix cures it."""

import importlib
import pkgutil

import pytest

from cronloupe_core.operations.health.fixes import operation_for
from tests.core.operations.health import cases
from tests.core.operations.health.patient import Patient

for module in pkgutil.iter_modules(cases.__path__):
    importlib.import_module(f"{cases.__name__}.{module.name}")


def each_of(table):
    rows = [
        pytest.param(case, way, id=f"{case.plant.__module__.rpartition('.')[2]}-{name}-{way}")
        for case in table
        for name in [case.plant.__name__]
        for way in case.ways
    ]
    return pytest.mark.parametrize(("case", "way"), rows)


@pytest.fixture
def patient(case, way, make_wordpress, open_site, request):
    return Patient(make_wordpress(**case.site), open_site, way == "bridge", request)


@each_of(cases.FAULTS)
def test_a_fault_is_found_and_cured(case, patient):
    steps = case.plant(patient)
    try:
        next(steps)
        findings = patient.report().findings
        assert [one.id for one in findings] == [case.finding], findings
        (finding,) = findings
        assert [words for words in case.says if words not in finding.message] == [], finding
        assert {name: getattr(finding, name) for name in case.fields} == case.fields
        if finding.fix:
            patient.site.apply(operation_for(finding.fix))
        with pytest.raises(StopIteration):
            steps.send(finding)
    finally:
        steps.close()
    assert patient.report().problems == []


@each_of(cases.HEALTHY)
def test_a_healthy_site_is_quiet(case, patient):
    steps = case.plant(patient) or (step for step in [None])
    try:
        next(steps)
        assert patient.report().findings == ()
    finally:
        steps.close()
