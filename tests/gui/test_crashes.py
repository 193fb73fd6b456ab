"""Ways in which the window once crashed, or lost track of a change."""

import gc
import weakref

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication, QLineEdit

from cronloupe_core.base.errors import Refused
from cronloupe_gui.kit.widgets import column, form_layout, wrapped
from cronloupe_gui.shell.write import Write
from cronloupe_gui.sites.compare_dialog import CompareDialog
from tests.gui.forms import fill, save
from tests.gui.inspection import owned_twice
from tests.gui.monkey import run_round
from tests.gui.quit_race import exit_statuses
from tests.gui.site_forms import menu


def test_the_inspection_of_every_dialog_sees_a_field_with_two_owners():
    lines, field = form_layout(), QLineEdit()
    body = wrapped(lines)
    lines.addRow("Name", column(field))
    found = owned_twice(body)
    field.setParent(body)
    assert found == [field]
    assert owned_twice(body) == []


def test_no_worker_reaches_qt_once_the_app_is_quitting():
    assert exit_statuses(1, TRIPWIRE="1") == {0: 1}


def test_save_and_then_esc_at_once_keeps_the_form_and_changes_nothing(app):
    app.open_demo("Field Notes")
    form = fill(app, "Add Event…", hook="hasty_job")
    form.save_button.click()
    form.reject()
    app.wait(form.save_button.isEnabled)
    app.refresh()
    assert form.isVisible()
    assert form.hook.text() == "hasty_job"
    assert "hasty_job" not in app.column("Hook")
    assert app.window.loss_on_quitting() is None
    save(app, form)
    assert "hasty_job" in app.column("Hook")


def test_a_dialog_that_shows_a_write_stays_until_it_has_ended(app):
    app.open_demo("Harbour Coffee", "Field Notes")
    menu(app, "Compare…")
    dialog = app.dialog(CompareDialog)
    app.wait(lambda: dialog.table.rows)
    dialog.table.grid.selectRow(0)
    next(each for each in dialog.copy_buttons if each.isEnabled()).click()
    dialog.reject()
    app.settle()
    assert dialog.isVisible()
    dialog.reject()
    assert not dialog.isVisible()


def test_a_removed_site_is_freed(app):
    session = weakref.ref(app.open_demo("Field Notes"))
    save(app, fill(app, "Add Event…", hook="to_undo"))
    for view in app.window.view_types:
        app.window.open_view(view.title)
        app.settle()
    app.workspace.set_profiles([s.profile for s in app.workspace.sessions if s is not session()])
    assert not app.window.menus.undo.isEnabled()

    def is_freed():
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        return session() is None

    app.wait(is_freed)


def test_a_removed_site_takes_no_write(app):
    session, errors = app.open_demo("Field Notes"), []
    app.workspace.set_profiles([])
    app.window.context.writes.start(Write("Do", "it", {session: None}, failed=errors.append))
    assert isinstance(app.wait(lambda: errors)[0], Refused)


def test_the_monkey_finds_no_fault_in_the_demo():
    faults = run_round(seed=1, actions=150)
    assert not faults, "\n\n".join(faults)


def test_a_write_to_no_site_ends(app):
    writes = app.window.context.writes
    writes.start(Write("Run", "nothing", {}))
    assert not writes.busy


def test_sites_that_load_after_quitting_are_not_opened(app):
    app.workspace.load_demo()
    app.workspace.close()
    app.wait(lambda: app.workspace.store_jobs.idle)
    assert app.workspace.sessions == []
