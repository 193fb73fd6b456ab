"""Each fault, planted in WordPress, gives its finding and no other, and its fix cures it."""

import importlib
import pkgutil

import pytest

from cronloupe_core.base.errors import NotThisWay
from cronloupe_core.model.health.finding import RunFix
from cronloupe_core.operations.health.fixes import operation_for
from tests.core.operations.health import cases
from tests.core.operations.health.cases import over_https
from tests.core.operations.health.patient import Patient

for module in pkgutil.iter_modules(cases.__path__):
    importlib.import_module(f"{cases.__name__}.{module.name}")


def each_of(table):
    rows = [
        pytest.param(seen, way, id=f"{case.plant.__module__.rpartition('.')[2]}-{name}-{way}")
        for case in table
        for name in [case.plant.__name__]
        for seen, way in [*((case, way) for way in case.ways), *over_https.rows_of(case)]
    ]
    return pytest.mark.parametrize(("case", "way"), rows)


@pytest.fixture
def patient(case, way, make_wordpress, open_site, request):
    wordpress = make_wordpress(**case.site)
    return Patient(wordpress, open_site, way == "bridge", request, https=way == "https")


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
        if patient.https and case.finding in over_https.FIX_NEEDS_DATABASE:
            assert finding.fix is None
            site = patient.through_database()
            (fix,) = (f.fix for f in site.check(site.snapshot()).findings if f.id == finding.id)
            assert ("`wp option delete " in finding.advice) == bool(fix)
            if fix:
                with pytest.raises(NotThisWay, match="connects to the site's database"):
                    patient.site.apply(operation_for(fix))
                site.apply(operation_for(fix))
        elif finding.fix and not isinstance(finding.fix, RunFix):
            patient.site.apply(operation_for(finding.fix))
        with pytest.raises(StopIteration):
            steps.send(finding)
    finally:
        steps.close()
    assert [one.id for one in patient.report().problems] == [case.finding] * case.outlasts_cure


def test_every_case_that_is_named_for_https_exists():
    names = {case.plant.__name__ for case in (*cases.FAULTS, *cases.HEALTHY)}
    assert {*over_https.CHOSEN, *over_https.DIFFERENCES, *over_https.LEFT_OUT} <= names


@each_of(cases.HEALTHY)
def test_a_healthy_site_is_quiet(case, patient):
    steps = case.plant(patient) or (step for step in [None])
    try:
        next(steps)
        assert patient.report().findings == ()
    finally:
        steps.close()
