import os
import shutil
import threading
from pathlib import Path

import pytest

from cronloupe_core.access.bridge.jobs import Ending, Job, run_events
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.cron.event import new_event
from tests.lab import wait_until


def jobs_for(site, *hooks, advance=True):
    seen = site.events()
    return [
        Job(new_event(event.timestamp, hook, event.serialized), advance)
        for hook in hooks
        for event in seen
        if event.hook == hook
    ]


def run(bridge, jobs, lock=None, progress=None):
    return list(run_events(bridge, jobs, lock, progress or Progress()))


def test_only_the_chosen_event_fires_with_its_typed_arguments(wordpress, bridge_to):
    wordpress.schedule("probe_ok", [5, "5", 1.0], delay=-5)
    wordpress.schedule("probe_odd", delay=-60)
    (result,) = run(bridge_to(wordpress), jobs_for(wordpress, "probe_ok"))
    assert (result.ending, result.output, result.warnings) == (Ending.RETURNED, "", ())
    assert result.peak_memory > 1_000_000
    (firing,) = wordpress.fired()
    assert (firing.serialized, firing.doing_cron) == (b'a:3:{i:0;i:5;i:1;s:1:"5";i:2;d:1;}', True)
    assert wordpress.events("probe_ok") == []


def test_the_schedule_moves_on_only_when_asked(wordpress, bridge_to):
    due = wordpress.schedule("probe_ok", delay=-100, schedule="hourly")
    row = wordpress.option("cron")
    run(bridge_to(wordpress), jobs_for(wordpress, "probe_ok", advance=False))
    assert wordpress.option("cron") == row
    run(bridge_to(wordpress), jobs_for(wordpress, "probe_ok"))
    assert [event.timestamp for event in wordpress.events("probe_ok")] == [due + 3600]
    assert len(wordpress.fired()) == 2


def test_an_event_that_is_moved_onto_itself_stays_scheduled(wordpress, bridge_to):
    at = wordpress.schedule("probe_ok", schedule="hourly")
    # As if it were run in the very second in which it was scheduled.
    wordpress.add_mu_plugin(f"""add_filter('schedule_event', function ($event) {{
        $event->timestamp = {at}; return $event;
    }});""")
    run(bridge_to(wordpress), jobs_for(wordpress, "probe_ok"))
    assert (len(wordpress.fired()), len(wordpress.events("probe_ok"))) == (1, 1)


UNRULY = """
add_action('probe_buffers', function () {
    while (ob_get_level()) { ob_end_clean(); }
    fwrite(STDOUT, 'direct '); ob_start(); echo "buffered \\xff";
});
add_action('probe_die', function () { wp_die('Not <i>allowed</i>'); });
add_action('probe_crash', function () { posix_kill(getmypid(), 9); });
add_action('probe_flood', function () {
    for ($i = 0; $i < 5000; $i++) { echo str_repeat('x', 1000); trigger_error("n$i", 512); }
});
"""


def test_each_job_is_reported_whatever_the_one_before_did(make_wordpress, bridge_to):
    site = make_wordpress(mu_plugin=UNRULY, constants={"WP_DEBUG": True})
    names = ["print", "exit", "warn", "fatal", "buffers", "throw", "die", "crash", "flood", "none"]
    hooks = [f"probe_{name}" for name in names]
    site.php("foreach ($input as $hook) { wp_schedule_single_event(time(), $hook); }", hooks)
    steps = []
    results = run(bridge_to(site), jobs_for(site, *hooks), progress=Progress(steps.append))
    of = dict(zip(names, results, strict=True))

    assert [firing.hook for firing in site.fired()] == hooks
    assert "Running probe_fatal (4 of 10)" in steps
    assert (of["print"].ending, of["print"].output) == (Ending.RETURNED, "Hello from the job")
    assert (of["exit"].ending, of["exit"].output) == (Ending.EXITED, "Leaving")
    assert of["warn"].output == ""
    assert [w.message for w in of["warn"].warnings if w.kind == "Warning"] == ["The probe warns"]
    assert of["buffers"].output == "direct buffered \ufffd"
    for name, cause in [
        ("fatal", "Fatal error: Allowed memory size"),
        ("throw", "Fatal error: Uncaught RuntimeException: The probe throws in /"),
        ("die", "wp_die: Not allowed"),
        ("crash", "Crash: PHP was ended by signal 9"),
    ]:
        assert of[name].ending is Ending.FAILED
        assert str(of[name].cause).startswith(cause)
    assert "4.0 MB left out" in of["flood"].output
    assert len(of["flood"].warnings) == 100
    assert [name for name, result in of.items() if not result.has_callback] == ["none"]


def test_an_event_that_has_gone_is_not_fired(wordpress, bridge_to):
    wordpress.schedule("probe_ok")
    jobs = jobs_for(wordpress, "probe_ok", "probe_ok")
    endings = [result.ending for result in run(bridge_to(wordpress), jobs)]
    assert (endings, len(wordpress.fired())) == ([Ending.RETURNED, Ending.MISSING], 1)


@pytest.mark.parametrize("cache", [None, "redis"])
def test_a_change_made_during_one_job_survives_the_next(make_wordpress, bridge_to, cache):
    site = make_wordpress(object_cache=cache)
    site.schedule("probe_wait")
    site.schedule("probe_ok")
    jobs = jobs_for(site, "probe_wait", "probe_ok")
    runner = threading.Thread(target=run, args=(bridge_to(site), jobs))
    runner.start()
    wait_until(site.fired)
    site.schedule("added_meanwhile")
    site.open_gate()
    runner.join()
    assert site.fired("probe_ok")
    assert site.events("added_meanwhile")


def test_the_run_stops_once_the_lock_is_anothers(wordpress, bridge_to):
    wordpress.add_mu_plugin("add_action('probe_odd', fn () => set_transient('doing_cron', '2'));")
    wordpress.schedule("probe_odd")
    wordpress.schedule("probe_ok")
    wordpress.set_option("_transient_doing_cron", b"1.5")
    results = run(bridge_to(wordpress), jobs_for(wordpress, "probe_odd", "probe_ok"), lock="1.5")
    assert (len(results), wordpress.fired("probe_ok")) == (1, [])


# The second stands for a container: our signal ends the command, but not the PHP behind it.
@pytest.mark.parametrize("command", ["php", "setsid --fork --wait php"])
def test_cancel_ends_a_job_that_hangs(wordpress, bridge_to, command):
    wordpress.add_mu_plugin("""add_action('probe_wait', function () {
        echo 'Waiting'; file_put_contents(ABSPATH . 'pid', getmypid());
    }, 1);""")
    wordpress.schedule("probe_wait")
    wordpress.schedule("probe_ok")
    pid = wordpress.path / "pid"
    progress = Progress()

    def cancel_once_running():
        wait_until(lambda: pid.exists() and pid.read_text())
        progress.cancel()

    canceller = threading.Thread(target=cancel_once_running)
    canceller.start()
    jobs = jobs_for(wordpress, "probe_wait", "probe_ok")
    (result,) = run(bridge_to(wordpress, php_command=command), jobs, progress=progress)
    canceller.join()
    assert result.ending is Ending.STOPPED
    command_line = Path(f"/proc/{pid.read_text()}/cmdline")
    assert not command_line.exists() or command_line.read_bytes() == b""
    assert wordpress.fired("probe_ok") == []


@pytest.mark.parametrize("damage", [(b's:7:"version"', b's:9:"version"'), (b"a:", b"x:")])
def test_loading_wordpress_never_erases_an_unreadable_row(wordpress, bridge_to, damage):
    row = wordpress.option("cron").replace(*damage, 1)
    wordpress.set_option("cron", row)
    (result,) = run(bridge_to(wordpress), [Job(new_event(5, "probe_ok"), True)])
    assert (result.ending, wordpress.fired()) == (Ending.MISSING, [])
    assert wordpress.option("cron") == row
    wordpress.php("return 1;")
    assert wordpress.option("cron") != row


def test_a_run_as_another_user_than_the_sites_is_pointed_out(wordpress, bridge_to):
    # The system's own folder belongs to root, and any other can be given away by root.
    uploads = wordpress.path / "wp-content/uploads"
    if os.geteuid():
        uploads.symlink_to("/usr")
    else:
        uploads.mkdir(0o755)
        shutil.chown(uploads, "nobody")
    wordpress.schedule("probe_ok")
    (result,) = run(bridge_to(wordpress), jobs_for(wordpress, "probe_ok"))
    assert "ran as another user" in result.warnings[0].message
