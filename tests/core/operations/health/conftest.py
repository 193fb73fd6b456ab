import pytest

from cronloupe_core.operations.health.fixes import operation_for
from tests.lab.runners import request_cron


class Patient:
    """A lab site, checked and mended as a front would."""

    def __init__(self, wordpress, site):
        self.wordpress, self.site = wordpress, site
        self._server = None

    def report(self):
        return self.site.check(self.site.snapshot())

    def ids(self):
        return [finding.id for finding in self.report().findings]

    def finding(self, wanted):
        found = {finding.id: finding for finding in self.report().findings}
        assert wanted in found
        return found[wanted]

    def fix(self, wanted):
        return self.site.apply(operation_for(self.finding(wanted).fix))

    def run_cron(self):
        self._server = self._server or self.wordpress.serve()
        request_cron(self.wordpress)


@pytest.fixture
def patient(wordpress, open_site):
    """Reached through its database only."""
    return Patient(wordpress, open_site(wordpress))


@pytest.fixture
def bridged(wordpress, open_site):
    """With the bridge. Each check opens it afresh, so that its code is read again."""

    class Fresh(Patient):
        def report(self):
            self.site.close()
            self.site = open_site(wordpress, path=str(wordpress.path))
            return super().report()

    return Fresh(wordpress, open_site(wordpress))
