from cronloupe_gui.shell.until_form import UntilForm


def test_an_event_is_paused_until_a_time_and_resumed(app, wordpress):
    at = wordpress.schedule("probe_ok", delay=600, schedule="daily")
    app.connect(wordpress)
    app.window.open_view("Events")
    app.settle()
    app.select_rows("Hook", "probe_ok")
    app.act("Pause Event Until a Time…")
    form = app.dialog(UntilForm)
    form.when.setCurrentText("yesterday")
    app.press(form, "Pause")
    assert "has passed" in form.notices.notes[0].text
    form.when.setCurrentText("in 1 week")
    app.press(form, "Pause")
    app.settle()
    assert wordpress.php("return wp_next_scheduled('probe_ok');") == at + 7 * 86400
    app.select_rows("Status", "Paused")
    app.act("Resume")
    app.wait(lambda: "Paused" not in app.column("Status"))
    assert wordpress.php("return wp_next_scheduled('probe_ok');") == at
