from cronloupe_core.operations.health.fixes import operation_for
from tests.lab.https import over_https, take_notes
from tests.lab.runners import request_cron

# Otherwise wp-cron.php answers before its run has ended.
ANSWER_LAST = "php_admin_value[disable_functions] = fastcgi_finish_request"


class Patient:
    """A lab site, checked and mended as a front would."""

    def __init__(self, wordpress, open_site, bridge=False, request=None, https=False):
        self.bridge, self.https, self._open_site = bridge or https, https, open_site
        self.request = request  # For a case that needs another fixture.
        self.move_to(wordpress)

    def move_to(self, wordpress):
        self.wordpress = wordpress
        self.server = over_https(wordpress, pool=ANSWER_LAST) if self.https else None
        self.profile = {"path": str(wordpress.path)} if self.bridge else {}
        self.site = self._open()

    def _open(self):
        return self._open_site(self.wordpress, **self.profile)

    def through_database(self):
        login, self.wordpress.login = self.wordpress.login, None
        site = self._open_site(self.wordpress)
        self.wordpress.login = login
        return site

    def report(self):
        if self.https:  # Only the companion's notes from cron show that a callback is missing.
            take_notes(self.wordpress)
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
