"""A write that is cut short at any statement leaves the old row or the new, and says which."""

import contextlib
import itertools
import pickle
import subprocess
import sys
import time

import pytest

from cronloupe_core.access.database.connection import Database
from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.model.cron.edits import AddEvent
from cronloupe_core.model.cron.lock_value import CRON_LOCK
from cronloupe_core.model.history.journal_entry import APPLIED_STATES, EntryState
from cronloupe_core.site import Site
from tests.core.doing import undo
from tests.core.model.cron.rows import FUTURE
from tests.lab import wait_until

ENGINES = pytest.mark.parametrize("engine", ["InnoDB", "MyISAM"])

KILLED_WRITE = """
import os, pickle, sys
from cronloupe_core.access.database.connection import Database
from cronloupe_core.site import Site
profile, secrets, edit, left = pickle.load(sys.stdin.buffer)
site = Site(profile, secrets)
site.snapshot()
execute = Database._execute
def dying(*arguments):
    global left
    result = execute(*arguments)
    left -= 1
    if left < 0:
        os._exit(9)
    return result
Database._execute = dying
site.apply(edit)
"""


def check_each_step(wordpress, write):
    """`write(profile, edit, step)` returns False once `step` is past the last statement."""
    profile, original = wordpress.profile(is_wordpress_user=True), wordpress.option("cron")
    outcomes = set()
    for step in itertools.count():
        edit = AddEvent(f"step{step}", FUTURE)
        was_cut = write(profile, edit, step)
        with Site(profile, wordpress.secrets) as site:

            def settled(site=site):
                site.snapshot()
                return all(
                    entry.state is not EntryState.PENDING for entry in site.reader.journal.entries()
                )

            wait_until(settled)
            applied = any(
                entry.summary == f"Add {edit.hook}" and entry.state in APPLIED_STATES
                for entry in site.reader.journal.entries()
            )
            assert [event.hook for event in site.snapshot().events].count(edit.hook) == applied
            if lock := wordpress.option(CRON_LOCK):
                # WordPress ignores it a minute after the time that it holds.
                assert float(lock) <= time.time()
                wordpress.set_option(CRON_LOCK, None)
            if applied:
                undo(site)
        assert wordpress.option("cron") == original
        if not was_cut:
            break
        outcomes.add(applied)
    assert outcomes == {True, False}


def cutting(wordpress, monkeypatch, cut, error=CronloupeError, only_writes=False):
    execute = Database._execute

    def write(profile, edit, step):
        statements = itertools.count()

        def cut_after(database, statement, read):
            result = execute(database, statement, read)
            # A read of the row is the last thing before a write.
            is_other_read = statement.is_select and "sha2" not in str(statement)
            if not (only_writes and is_other_read) and next(statements) == step:
                cut(database)
            return result

        with Site(profile, wordpress.secrets) as site, monkeypatch.context() as patch:
            site.snapshot()
            site.access.options.check_rights()
            patch.setattr(Database, "_execute", cut_after)
            with contextlib.suppress(error):
                site.apply(edit)
        assert wordpress.option(CRON_LOCK) is None
        return next(statements) > step

    return write


@ENGINES
def test_a_dropped_connection(make_wordpress, monkeypatch, engine):
    wordpress = make_wordpress(engine=engine)

    def drop(database):
        wordpress.sql(f"KILL CONNECTION {database.connection_id}")

    check_each_step(wordpress, cutting(wordpress, monkeypatch, drop))


@ENGINES
def test_ctrl_c(make_wordpress, monkeypatch, engine):
    wordpress = make_wordpress(engine=engine)

    def interrupt(_):
        raise KeyboardInterrupt

    check_each_step(wordpress, cutting(wordpress, monkeypatch, interrupt, KeyboardInterrupt))


@ENGINES
def test_a_restart_of_the_database(make_mariadb, make_wordpress, monkeypatch, engine):
    server = make_mariadb()
    wordpress = make_wordpress(engine=engine, mariadb=server)
    write = cutting(wordpress, monkeypatch, lambda _: server.restart(), only_writes=True)
    check_each_step(wordpress, write)


@ENGINES
def test_a_killed_process(make_wordpress, engine):
    wordpress = make_wordpress(engine=engine)

    def write(profile, edit, step):
        job = pickle.dumps((profile, wordpress.secrets, edit, step))
        status = subprocess.run([sys.executable, "-c", KILLED_WRITE], input=job).returncode
        assert status in (0, 9)
        return status == 9

    check_each_step(wordpress, write)
