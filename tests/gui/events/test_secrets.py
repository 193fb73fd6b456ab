"""The forms show a secret only once it is revealed, and saving never writes the stars."""

import pytest

from tests.gui.forms import fill, save

SECRET = "Zq7Lm2Xw5"


def open_form(app, wordpress, hook, args, action="Edit…", **fields):
    wordpress.schedule(hook, args)
    app.connect(wordpress)
    app.select_rows("Hook", *(name for name in app.column("Hook") if name.startswith(hook)))
    return fill(app, action, **fields)


@pytest.mark.parametrize(("action", "copies"), [("Edit…", 1), ("Duplicate…", 2)])
def test_masked_arguments_are_saved_as_they_were(app, wordpress, action, copies):
    args = [{"api_key": SECRET, "user": "ann"}]
    form = open_form(app, wordpress, "probe_ok", args, action, time="+5 hours")
    app.qtbot.keyClicks(form.args, "typed")
    assert SECRET not in form.args.toPlainText()
    assert '"ann"' in form.args.toPlainText()
    save(app, form)
    assert [event.args for event in wordpress.events("probe_ok")] == [args] * copies


def test_revealed_arguments_can_be_edited(app, wordpress):
    form = open_form(app, wordpress, "probe_ok", [{"api_key": SECRET, "user": "ann"}])
    app.press(form, "Reveal and Edit")
    form.args.setPlainText(form.args.toPlainText().replace("ann", "bob"))
    save(app, form)
    assert wordpress.events("probe_ok")[0].args == [{"api_key": SECRET, "user": "bob"}]


@pytest.mark.parametrize(
    ("hook", "job"),
    [
        ("crontrol_cron_job", {"code": f"$token = '{SECRET}';\r\nsync($token);"}),
        ("crontrol_url_cron_job", {"url": f"https://a.test/?key={SECRET}", "method": "GET"}),
    ],
)
def test_a_crontrol_job_is_masked_and_kept(app, wordpress, hook, job):
    args = [{**job, "name": "Sync", "hash": "abc"}]
    form = open_form(app, wordpress, hook, args, time="+5 hours")
    before = wordpress.events(hook)[0].timestamp
    assert SECRET not in form.content.toPlainText()
    assert not form.vouch.isEnabled()
    save(app, form)
    (event,) = wordpress.events(hook)
    assert (event.args, event.timestamp > before) == (args, True)

    form = fill(app, "Edit…")
    app.press(form, "Reveal and Edit")
    assert SECRET in form.content.toPlainText()
    assert form.vouch.isEnabled()
