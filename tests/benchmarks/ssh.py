"""A 50-event site at 50 ms, beside `ssh host wp cron …`: whole commands, and the open window's."""

import contextlib
import getpass
import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest import mock

from cronloupe_core.base.profile import Secret
from cronloupe_core.model.cron.edits import AddEvent
from cronloupe_core.operations.run.run import RunEvents
from cronloupe_core.site import Site
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_core.store.secrets import own_variable
from tests.benchmarks.command_line import OURS, WP_CLI
from tests.benchmarks.measure import Figure, median
from tests.benchmarks.sites import filled, stop_watching
from tests.lab import Redis
from tests.lab.proxy import Proxy
from tests.lab.sshd import Sshd

HOOK = "wp_privacy_delete_old_export_files"
READS = ("event list", "schedule list", "event run --due-now")
WRITES = ("event schedule probe_ok +1hour", f"event run {HOOK}")
_NOTHING_DUE = """
$row = [];
foreach (_get_cron_array() as $time => $hooks) $row[$time + 86400] = $hooks;
_set_cron_array($row);
"""


class Far:
    def __init__(self, wordpress, sshd, proxy):
        self.wordpress, self.proxy = wordpress, proxy
        wordpress.php(_NOTHING_DUE)
        self._row = wordpress.option("cron")
        self.profile = ProfileStore().save(
            wordpress.profile(name=wordpress.database, ssh=sshd.ssh(), path=str(wordpress.path))
        )
        self._ssh = ["ssh", "-F", Path.home() / ".ssh/config", "far"]

    def restore(self):
        self.wordpress.php("_set_cron_array(unserialize($input));", self._row.decode())
        stop_watching()

    def ours(self, words, where=None, *options):
        variable = own_variable(self.profile, Secret.DATABASE, ProfileStore().load())
        environment = os.environ | {variable: self.wordpress.password}
        command = [OURS, *words.split(), where or f"--site={self.profile.name}", *options]
        done = subprocess.run(command, env=environment, capture_output=True)
        assert done.returncode == 0, done.stderr
        assert b"not yet" not in done.stderr, done.stderr

    def peer(self, words):
        command = [*self._ssh, WP_CLI, "cron", words, f"--path={self.wordpress.path} --allow-root"]
        return WP_CLI and self.time(
            lambda: subprocess.run(command, check=True, capture_output=True, input=b""), words
        )

    def time(self, job, words):
        return median(job, self.restore if words in WRITES else self.proxy.take)

    def compare(self, words, site=""):
        seconds = self.time(lambda: self.ours(words), words)
        return Figure(f"`{words}`{site}", seconds, self.peer(words))


def figures(lab, seed):
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(mock.patch.dict(os.environ, HOME=str(home), SSH_AUTH_SOCK=""))
        sshd = stack.enter_context(Sshd())
        proxy = stack.enter_context(contextlib.closing(Proxy(sshd.port, 0.05)))
        sshd.port = proxy.port
        (home / ".ssh").mkdir()
        sshd.trust(home / ".ssh")
        (home / ".ssh/config").write_text(
            f"Host far\nHostName {sshd.host}\nPort {sshd.port}\nUser {getpass.getuser()}\n"
            f"IdentityFile {sshd.key}\nUserKnownHostsFile {home}/.ssh/known_hosts\n"
        )

        site = Far(stack.enter_context(filled(lab, 50, seed)), sshd, proxy)
        peers = {}
        for words in (*READS, *WRITES):
            figure = site.compare(words)
            peers[words] = figure.peer
            yield figure
        unsaved = f"--ssh=far{site.wordpress.path}"
        seconds = site.time(lambda: site.ours(READS[0], unsaved), READS[0])
        yield Figure("`event list --ssh=host/path`, not saved", seconds, peers[READS[0]])
        yield from _open_window(site, peers)

        plugins = site.wordpress.path / "wp-content/mu-plugins"
        plugins.mkdir(exist_ok=True)
        (plugins / "slow.php").write_text("<?php sleep(1);")
        yield from (site.compare(words, ", plugins take 1 s") for words in READS)

        redis = stack.enter_context(Redis())
        cached = Far(stack.enter_context(filled(lab, 50, seed, object_cache=redis)), sshd, proxy)
        cached.wordpress.serve()  # A write has the web server show that the cache is its own.
        for words in (READS[0], *WRITES):
            yield (figure := cached.compare(words, ", with Redis through PHP"))
            peers[words] = figure.peer
            if words in WRITES:
                direct = partial(cached.ours, words, None, f"--object-cache={redis.url}")
                seconds = cached.time(direct, words)
                yield Figure(f"`{words}`, with Redis by its address", seconds, figure.peer)
        yield from _open_window(cached, peers, ", with Redis through PHP")


def _open_window(far, peers, where=""):
    """The calls that the window makes, on a site that it has shown."""
    with Site(far.profile, far.wordpress.secrets) as site:

        def before():
            far.restore()
            events[:] = [event for event in site.snapshot().events if event.hook == HOOK]

        events = []
        jobs = {
            WRITES[0]: lambda: site.apply(AddEvent("probe_ok", int(time.time()) + 3600)),
            WRITES[1]: lambda: site.apply(RunEvents(events)),
            READS[0]: site.snapshot,
        }
        for words, job in jobs.items():
            seconds = median(job, before, 3)
            yield Figure(f"`{words}` in the open window{where}", seconds, peers[words])
