import re

from cronloupe_gui.kit.inspector import Code, Prose
from tests.lab.companion import install_companion, run_cron
from tests.lab.runners import request_cron


def listed(app, *kinds):
    app.wait(lambda: sorted(app.column("Kind")) == sorted(kinds))


def test_an_older_change_is_shown_and_undone(app, wordpress):
    wordpress.schedule("probe_ok", [7])
    wordpress.schedule("probe_odd")
    app.connect(wordpress, is_wordpress_user=True)
    app.window.open_view("Events")
    for hook in ("probe_ok", "probe_odd"):
        app.settle()
        app.select_rows("Hook", hook)
        app.act("Delete…")
        app.answer("Delete")
    app.settle()
    app.window.open_view("History")
    listed(app, "Change", "Change")
    app.select_rows("What", "Delete probe_ok")
    before, after = app.wait(
        lambda: [p for p in app.view.inspector.parts if isinstance(p, Prose) and p.heading]
    )
    assert (before.text[:14], after.text) == ("probe_ok(7) at", "Nothing")
    app.act("Undo Change…")
    app.answer("Undo")
    app.wait(lambda: "undone" in app.column("Result"))
    assert [e.hook for e in wordpress.events() if e.hook.startswith("probe_")] == ["probe_ok"]


def test_runs_are_charted_and_what_vanished_is_restored(app, wordpress):
    wordpress.schedule("probe_ok", delay=-40, schedule="hourly")
    time = wordpress.schedule("probe_odd", ["keep me"])
    app.connect(wordpress, is_wordpress_user=True)
    app.window.open_view("History")
    wordpress.php("wp_unschedule_hook('probe_odd');")
    wordpress.serve()
    request_cron(wordpress)
    app.refresh()
    listed(app, "Seen to run", "Vanished")
    told = app.column("Result")[app.column("Kind").index("Seen to run")]
    assert re.match(r"ran (at|between \d\d:\d\d and) \d\d:\d\d UTC", told)
    app.select_rows("Kind", "Seen to run")
    assert app.wait(lambda: app.view.chart.lateness).bounds[0][0] >= 40
    assert not app.view.chart.grab().isNull()
    app.select_rows("Kind", "Vanished")
    app.act("Restore…")
    app.answer("Restore")
    listed(app, "Seen to run", "Vanished", "Change")
    assert [(e.timestamp, e.args) for e in wordpress.events("probe_odd")] == [(time, ["keep me"])]


def test_a_failed_run_shows_its_trace_and_the_log_from_while_it_ran(app, wordpress):
    wordpress.configure(WP_DEBUG=True, WP_DEBUG_LOG=True)
    install_companion(wordpress).schedule("probe_throw", delay=-5)
    run_cron(wordpress)
    app.connect(wordpress, path=str(wordpress.path))
    app.window.open_view("History")
    listed(app, "Failed")
    app.select_rows("What", "probe_throw")

    def codes():
        return {p.heading: p.text for p in app.view.inspector.parts if isinstance(p, Code)}

    app.wait(lambda: len(codes()) == 2)
    assert "do_action_ref_array at wp-cron.php" in codes()["Stack trace"]
    assert "Uncaught RuntimeException" in codes()["PHP log while it ran"]


def test_late_costs_say_nothing_of_a_selection_that_they_are_not_for(app):
    shop = app.open_demo("Harbour Coffee")
    assert shop.snapshot.companion
    view = app.window.open_view("Costs")
    app.workspace.mark([])
    app.wait(lambda: shop.jobs.idle and view.table.settled)
    assert view.table.placeholder.state.title == "No site selected"
