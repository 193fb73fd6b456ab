import os
import re
import sys
import threading

import pytest

from cronloupe_core.base.errors import ChangedSince, Refused
from cronloupe_core.base.profile import Profile, Ssh
from cronloupe_core.cli.context import Context
from cronloupe_core.model.address import SiteAddress
from cronloupe_core.model.health.cron_proof import TEST_HOOK
from cronloupe_core.model.health.system_cron import CronProgram, system_cron_lines
from cronloupe_core.model.result import Outcome
from cronloupe_core.operations.health.crontab import AddToCrontab, RemoveFromCrontab
from tests.lab.crontab import StandInCrontab
from tests.lab.process import wait_until
from tests.lab.runners import request_cron
from tests.lab.sshd import Sshd, isolate_ssh

OTHERS = (
    b"MAILTO=ann\n\n# caf\xe9 \r\n0 3 * * * backup 100\\% \n@daily other # cronloupe:0123456789\n"
)


@pytest.fixture
def crontab(tmp_path, monkeypatch):
    crontab = StandInCrontab(tmp_path / "own%bin")
    monkeypatch.setenv("PATH", f"{crontab.folder}:{os.environ['PATH']}")
    return crontab


@pytest.fixture
def over_ssh(crontab, open_site, closing, monkeypatch, tmp_path):
    sshd = closing(Sshd(f"PATH={crontab.path}")).trust(isolate_ssh(monkeypatch, tmp_path / "home"))

    def reach(wordpress):
        site = open_site(wordpress, ssh=sshd.ssh(), path=str(wordpress.path))
        found = site.access.link.shell.run(["sh", "-c", "command -v crontab"]).stdout
        assert found.decode().strip() == str(crontab.folder / "crontab")
        return site

    return reach


@pytest.mark.parametrize("before", [None, OTHERS, OTHERS[:-1]])
def test_the_line_goes_in_runs_events_and_comes_out(wordpress, crontab, over_ssh, before):
    if before:
        crontab.table.write_bytes(before)
    site, others = over_ssh(wordpress), OTHERS if before else b""
    (planned,) = site.preview(AddToCrontab()).items
    assert (crontab.table.read_bytes() if crontab.table.exists() else None) == before
    wordpress.schedule("probe_ok", delay=-5)
    wordpress.serve()
    site.apply(AddToCrontab())
    assert wordpress.fired() == []
    assert crontab.table.read_bytes() == others + planned.name.encode() + b"\n"
    assert site.apply(AddToCrontab()).outcome is Outcome.UNCHANGED

    if not before:
        crontab.run_marked_lines()
        assert len(wordpress.fired()) == 1
    assert "DISABLE_WP_CRON" in site.apply(RemoveFromCrontab()).warnings[0]
    assert crontab.table.read_bytes() == others
    assert site.apply(RemoveFromCrontab()).outcome is Outcome.UNCHANGED


@pytest.mark.parametrize(
    ("script", "error", "words"),
    [
        ('echo "cannot open: Permission denied" >&2; exit 1', Refused, "cannot be read"),
        ("exit 127", Refused, "no crontab program"),
        ('[ "$1" = -l ] || { echo "bad minute" >&2; exit 1; }', Refused, "bad minute"),
        ('[ -e "$table.read" ] && echo "@daily new"; touch "$table.read"', ChangedSince, "changed"),
    ],
)
def test_a_crontab_in_doubt_is_left_alone(wordpress, crontab, over_ssh, script, error, words):
    crontab.table.write_bytes(OTHERS)
    crontab.before_each_call(script)
    wordpress.serve()
    with pytest.raises(error, match=words):
        over_ssh(wordpress).apply(AddToCrontab())
    assert crontab.table.read_bytes() == OTHERS


@pytest.mark.parametrize("program", [CronProgram.CURL, CronProgram.CRONLOUPE])
def test_a_line_covers_the_network(make_wordpress, crontab, over_ssh, program, cronloupe_home):
    network = make_wordpress(multisite=True)
    program_and_home = f"env CRONLOUPE_HOME={cronloupe_home} {sys.executable}"
    own = f'#!/bin/sh\nexec {program_and_home} -m cronloupe_core.cli "$@"\n'
    crontab.add_program("cronloupe-cli", own)
    for blog in (1, 2):
        network.schedule("probe_ok", delay=-5, blog=blog)
    network.serve()
    over_ssh(network).apply(AddToCrontab(program))
    crontab.run_marked_lines()
    assert sorted(firing.blog for firing in network.fired()) == [1, 2]


def test_a_fatal_error_on_one_site_does_not_starve_the_next(make_wordpress, crontab, over_ssh):
    log = crontab.folder / "log"
    crontab.add_program(
        "wp",
        f"""#!/bin/sh
        [ "$1" = site ] && {{ echo http://a.test/; echo "http://a.test/it's"; exit; }}
        cat; echo "$7" >>{log}; exit 255""",
    )
    over_ssh(make_wordpress(multisite=True)).apply(AddToCrontab())
    crontab.run_marked_lines()
    assert log.read_text().split() == ["--url=http://a.test/", "--url=http://a.test/it's"]


def test_what_would_not_work_is_refused(wordpress, crontab, cli, wp):
    folder = f"--path={wordpress.path}"
    assert "over SSH" in wp("crontab add").error
    assert "no wp on its path" in cli("crontab add --with=wp-cli", folder).error
    crontab.add_program("wp", "#!/bin/sh\n")
    crontab.add_program("id", "#!/bin/sh\necho 0\n")
    assert "as root" in cli("crontab add --with=wp-cli", folder).error
    assert not crontab.table.exists()


def test_a_panel_that_adds_lines_of_its_own(wordpress, crontab, cli):
    crontab.table.write_bytes(OTHERS)
    as_cpanel = r"""/^SHELL=/d; /^$/d; s|^[0-9*@].*|SHELL="/bin/jailshell"\n&\n|"""
    crontab.before_each_call(f"""[ "$1" = -l ] || LC_ALL=C sed -i '{as_cpanel}' "$1\"""")
    wordpress.serve()
    assert "Added" in cli("crontab add", f"--path={wordpress.path}").ok
    assert crontab.table.read_bytes().count(b"\nSHELL=") == 3
    assert "already" in cli("crontab add", f"--path={wordpress.path}").ok
    assert "Removed" in cli("crontab remove", f"--path={wordpress.path}").ok
    assert crontab.table.read_bytes().count(b"\nSHELL=") == 2

    crontab.before_each_call("""[ "$1" = -l ] || sed -i /wp-cron/d "$1\"""")
    assert "does not read back" in cli("crontab add", f"--path={wordpress.path}").error


def test_a_line_that_fails_as_cron_runs_it_is_not_added(wordpress, crontab, cli, monkeypatch):
    folder = f"--path={wordpress.path}"
    wordpress.serve(fpm=True, basic_auth=("staging", "sesame"))
    assert "401" in cli("crontab add", folder).error
    monkeypatch.setenv("SET_AT_LOGIN", "yes")
    crontab.add_program("wp", '#!/bin/sh\n: "${SET_AT_LOGIN?is not set}"\n')
    assert "SET_AT_LOGIN: is not set" in cli("crontab add --with=wp-cli", folder).error
    assert not crontab.table.exists()


def test_wp_is_found_where_cron_does_not_look(wordpress, crontab, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "bin").mkdir()
    crontab.add_program("../bin/wp", f'#!/bin/sh\necho "$3" >>{tmp_path}/log\n')
    assert cli("crontab add --with=wp-cli", f"--path={wordpress.path}").ok
    crontab.run_marked_lines()
    printed = cli("test --cron-line", f"--path={wordpress.path}").ok
    [pasted] = re.findall(r"\*/5 .*wp cron.*", printed)
    crontab.table.write_text(f"{pasted} # cronloupe:")
    crontab.run_marked_lines(HOME=str(tmp_path))
    assert (tmp_path / "log").read_text().split() == ["list", "run", "run"]


def test_accounts_with_the_same_folder_do_not_share_a_lock_file():
    def lock_file(user, database):
        profile = Profile("", path="~/public_html", database=database, ssh=Ssh("host", user=user))
        text = "".join(line.text for line in system_cron_lines(profile, SiteAddress("", True)))
        return re.search(r"/tmp/\S+", text)[0]

    assert len({lock_file("ann", "wp"), lock_file("bob", "wp"), lock_file("ann", "wp2")}) == 3


def test_a_line_of_the_users_own_is_named_by_its_number(wordpress, crontab, cli):
    own = f"\n* * * * * curl -u ann:Zq7Lm2 {wordpress.url}/wp-cron.php\n".encode()
    crontab.table.write_bytes(own)
    wordpress.serve()
    done = cli("crontab add", f"--path={wordpress.path}")
    assert "this computer" in done.ok
    assert "Line 2" in done.err
    assert "Zq7Lm2" not in done.out + done.err
    assert cli("crontab remove", f"--path={wordpress.path}").ok
    assert crontab.table.read_bytes() == own


def test_verifying_sees_the_event_fire_or_not_and_removes_it(make_wordpress, cli):
    network = make_wordpress(multisite=True)
    network.serve()

    def run_the_main_site():
        wait_until(lambda: network.events(TEST_HOOK, blog=2))
        request_cron(network)

    (thread := threading.Thread(target=run_the_main_site)).start()
    done = cli("crontab verify --network --timeout=5 --wait=2", f"--path={network.path}")
    thread.join()
    assert done.code == 1
    assert done.out.count("the system cron works") == 1
    assert "/two: The test event has not fired" in done.err
    assert "There is nothing to undo" in cli("undo", f"--path={network.path}").err
    assert network.events(TEST_HOOK) == network.events(TEST_HOOK, blog=2) == []


def test_a_cancelled_test_leaves_its_event_on_no_site(make_wordpress, on, monkeypatch):
    network, carry_out = make_wordpress(multisite=True), Context.carry_out

    def cancel_at_the_last_site(context, site, operation):
        carry_out(context, site, operation)
        if network.events(TEST_HOOK, blog=2):
            context.progress.cancel()

    monkeypatch.setattr(Context, "carry_out", cancel_at_the_last_site)
    assert "Interrupted" in on(network)("crontab verify --network").error
    assert network.events(TEST_HOOK) == network.events(TEST_HOOK, blog=2) == []
