from cronloupe_core.operations.health.fixes import operation_for
from tests.lab.runners import request_cron


class Patient:
    """A lab site, checked and mended as a front would."""

    def __init__(self, wordpress, open_site, bridge=False, request=None):
        self.wordpress, self.bridge = wordpress, bridge
        self.request = request  # For a case that needs another fixture.
        self.profile = {"path": str(wordpress.path)} if bridge else {}
        self._open = lambda: open_site(wordpress, **self.profile)
        self.site = self._open()
        self.server = None

    def report(self):
        if self.bridge:  # Opened afresh, so that its code is read again.
            self.site.close()
            self.site = self._open()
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
        self.server = self.server or self.wordpress.serve()
        request_cron(self.wordpress)
