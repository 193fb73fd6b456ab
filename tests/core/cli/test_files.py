"""Export, import and copy."""

import pytest

AWKWARD = """
$object = new ArrayObject([1.0]);
$args = ['é😀', 0.1 + 0.2, "a\\\\\\"b\\n", ['k' => null]];
wp_schedule_event(time() + 900, 'daily', '=cmd|calc', $args);
wp_schedule_single_event(time() + 900, "'+quoted", [$object, $object, new stdClass]);
wp_schedule_event(time() + 5000, 'hourly', 'twins');
wp_schedule_event(time() + 6000, 'hourly', 'twins');
"""


def custom(site):
    return [event for event in site.events() if not event.hook.startswith(("wp_", "recovery"))]


@pytest.mark.parametrize("name", ["events.json", "events.csv"])
def test_an_export_comes_back_exactly(make_wordpress, on, tmp_path, name):
    source, target, file = make_wordpress(), make_wordpress(), tmp_path / name
    source.php(AWKWARD)
    assert on(source)("event export", f"--file={file}").ok
    assert "\n=" not in file.read_text("utf-8")

    before = target.option("cron")
    preview = on(target)("event import --dry-run", file).ok
    assert "skip wp_version_check" in preview
    assert "PHP objects" in preview
    assert target.option("cron") == before
    assert on(target)("event import", file).ok.endswith("Success: Imported 4 cron events.\n")
    assert custom(target) == custom(source)
    assert on(target)("event import", file).ok.endswith("Success: Imported 0 cron events.\n")
    assert on(target)("undo").ok
    assert target.option("cron") == before


def test_copy_tells_of_a_schedule_that_the_receiver_lacks(make_wordpress, cli):
    source, target = make_wordpress(), make_wordpress()
    source.add_mu_plugin(
        "add_filter('cron_schedules', fn ($s) => $s + ['odd' => ['interval' => 77]]);"
    )
    source.schedule("probe_ok", [5], schedule="daily")
    source.schedule("probe_odd", schedule="odd")
    assert cli(f"site add target --path={target.path}").ok
    command = f"event copy probe_ok probe_odd --path={source.path} --to=target"
    done = cli(command)
    assert done.code == 1
    assert "1 cron event could not be imported. The schedule 'odd' is not known" in done.err
    assert custom(target) == source.events("probe_ok")
    assert cli(command, "--keep-unknown-schedules").ok
    assert target.events("probe_odd") == source.events("probe_odd")
