"""A site with its own alerts on, and the services that it reports to."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cronloupe_core.operations.reporting.alerts import SetAlerts
from cronloupe_core.operations.reporting.expectations import ExpectJob
from cronloupe_core.site import Site
from tests.lab.companion import install_companion, run_cron

HOUR = 3600
CHECK = "/ping/00000000-0000-0000-0000-000000000000"
BACKUP = """<?php /* Plugin Name: Backup */
foreach (['backup', 'backup_resume', 'feed', 'sync'] as $hook) {
    add_action($hook, fn () => eval((string) @file_get_contents(ABSPATH . 'body')));
}
add_filter('pre_wp_mail', function ($answer, $mail) {
    $log = json_encode($mail) . "\\n";
    $works = !file_exists(ABSPATH . 'no-mail');
    return $works && file_put_contents(ABSPATH . 'mail', $log, FILE_APPEND);
}, 20, 2);"""
ALLOW_LOOPBACK = "add_filter('http_allowed_safe_ports', fn ($ports) => [...$ports, {}]);"
MOVE = "$e = wp_get_scheduled_event('backup'); wp_clear_scheduled_hook('backup');"
CRASH = "throw new Exception('No room at ' . DB_PASSWORD);"


class Receiver(ThreadingHTTPServer):
    """A webhook and a ping service in one. While `is_open` is clear, it keeps requests waiting."""

    def __init__(self):
        self.posts, self.pings, self.status = [], [], 200
        self.is_open, self.has_request = threading.Event(), threading.Event()
        self.is_open.set()
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.is_open.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(self.server.pings, self.path)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(self.server.posts, json.loads(body))

    def answer(self, received, request):
        self.server.has_request.set()
        self.server.is_open.wait()
        if self.server.status == 200:
            received.append(request)
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


class Watched:
    """A site whose hourly job `backup` is expected, with every kind of alert turned on."""

    def __init__(self, site, receiver):
        self.site, self.receiver, self._told = install_companion(site), receiver, 0
        site.configure(WP_ACCESSIBLE_HOSTS="127.0.0.1")
        site.add_mu_plugin(BACKUP + ALLOW_LOOPBACK.format(receiver.server_port), "backup")
        site.schedule("backup", schedule="hourly")
        self.ask(
            SetAlerts(["ann@example.org"], f"{receiver.url}/private-hook", f"{receiver.url}/beat"),
            ExpectJob("backup", HOUR, 600, receiver.url + CHECK),
        )
        # The server's clock has whole seconds, and what comes before `since` is no news.
        self.pass_time(5)

    def ask(self, *operations):
        with Site(self.site.profile(), self.site.secrets) as app:
            return [app.apply(operation) for operation in operations][-1]

    def run(self, body="", hook="backup"):
        """One start of cron, at which the job is due and does this."""
        (self.site.path / "body").write_text(body)
        self.site.set_option("_transient_doing_cron", None)
        self.site.php("wp_schedule_single_event(time() - 5, $input, [uniqid()]);", hook)
        return run_cron(self.site)

    def news(self):
        """The texts that have arrived since the last call. Each came by webhook and by mail."""
        posts, told = self.receiver.posts[self._told :], self._told
        self._told += len(posts)
        assert [mail["message"] for mail in self.mails[told:]] == [p["content"] for p in posts]
        return [post["content"] for post in posts]

    @property
    def mails(self):
        file = self.site.path / "mail"
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []

    @property
    def state(self):
        return json.loads(self.site.option("cronloupe_alert_state") or "{}")

    def edit(self, option, change):
        stored = json.loads(self.site.option(option) or "{}")
        self.site.set_option(option, json.dumps(change(stored)), "no")

    def pass_time(self, seconds):
        """Moves every stored time back, but leaves the events where they are."""

        def earlier(value):
            if isinstance(value, dict):
                return {name: earlier(each) for name, each in value.items()}
            if isinstance(value, list):
                return [earlier(each) for each in value]
            return value - seconds if isinstance(value, int | float) and value > 1e9 else value

        for option in ("cronloupe_expectations", "cronloupe_alerts", "cronloupe_alert_state"):
            self.edit(option, earlier)
        self.site.sql("UPDATE wp_cronloupe_runs SET started = started - %s", [seconds])
        self.site.sql(
            "UPDATE wp_cronloupe_days SET last_run = last_run - %s,"
            " last_success = GREATEST(last_success - %s, 0)",
            [seconds] * 2,
        )
        if due := self.site.option("cronloupe_next_check"):
            moved = re.sub(rb"\d+", lambda time: b"%d" % max(int(time[0]) - seconds, 1), due)
            self.site.set_option("cronloupe_next_check", moved)

    def recovers(self):
        """Nothing more is said while the problem lasts, and then the recovery is, once."""
        run_cron(self.site)
        assert self.news() == []
        self.run()
        self.run()
        [recovery] = self.news()
        assert "backup (Backup) has recovered" in recovery
        post = self.receiver.posts[-1]
        assert (post["status"], post["other_problems"]) == ("recovered", 0)
        assert [each["subject"] for each in post["recovered"]] == ["backup"]
