"""Red is for failures, amber waits its time, and nothing is said twice."""

import colorsys
import math
from dataclasses import replace
from itertools import product

import pytest
from PySide6.QtGui import QColor

from cronloupe_core.model.cron.event import new_event
from cronloupe_core.model.cron.status import Status
from cronloupe_core.model.result import ItemResult
from cronloupe_core.writing.operation import Operation
from cronloupe_gui.kit.checklist import Checklist, ListedRow
from cronloupe_gui.kit.theme import Appearance, theme
from cronloupe_gui.shell import run_results
from cronloupe_gui.shell.badge import shown_status
from cronloupe_gui.shell.write import Write


def has_red(widget):
    image = widget.grab().toImage()
    for pixel in set(image.constBits().cast("I")):
        hue, saturation, value = colorsys.rgb_to_hsv(*(n / 255 for n in pixel.to_bytes(4)[1:]))
        if min(hue, 1 - hue) < 0.02 and saturation > 0.3 and value > 0.6:
            return True
    return False


@pytest.fixture
def plain_text(qapp):
    """Text that is smoothed by subpixels has coloured fringes."""
    font, before = qapp.font(), qapp.font()
    font.setStyleStrategy(font.StyleStrategy.NoSubpixelAntialias)
    qapp.setFont(font)
    yield
    qapp.setFont(before)


@pytest.mark.parametrize("appearance", [Appearance.LIGHT, Appearance.DARK])
def test_deleting_on_production_shows_no_red_but_a_missed_event_does(plain_text, app, appearance):
    theme.choose(appearance)
    app.open_demo("Harbour Coffee")
    app.select_rows("Hook", "wp_version_check")
    app.act("Delete…")
    assert not has_red(app.dialog())
    assert not has_red(app.window.header)
    assert has_red(app.view.table.grid)
    app.answer("Cancel")


@pytest.mark.parametrize(
    ("overdue", "shown"), [(2, Status.DUE), (200, Status.LATE), (900, Status.MISSED)]
)
def test_an_event_is_not_late_at_once(app, overdue, shown):
    snapshot = app.open_demo("Field Notes").snapshot
    assert shown_status(new_event(int(snapshot.now()) - overdue, "job"), snapshot) is shown


def test_a_preview_does_not_repeat_its_warning(app):
    class Warned(Operation):
        def perform(self, writer):
            return replace(writer.result("Run it"), warnings=("It is big. It cannot be undone.",))

    operations = {app.open_demo("Field Notes"): Warned()}
    write = Write("Run", "it", operations, explanation="It catches up. It cannot be undone.")
    app.window.context.writes.start(write)
    assert app.dialog().text == "It catches up."
    app.answer("Cancel")


@pytest.mark.parametrize("state", run_results._PILLS)
def test_a_result_is_counted_under_its_own_word(state):
    row = (None, ItemResult("job", state))
    counted = [each.label for each in run_results._SPEC.filters if each.keep(row)]
    assert counted == [run_results._PILLS[state].word]


def test_a_tick_box_stands_clear_of_its_name(qtbot):
    qtbot.addWidget(table := Checklist(("Name", "State"), [ListedRow(["Name", "Ready"], key=1)]))
    table.show()
    image = table.tree.viewport().grab().toImage()

    def columns_with(name):
        places = product(range(60), range(table.tree.sizeHintForRow(0)))
        return [x for x, y in places if is_near(image.pixelColor(x, y), QColor(name))]

    def is_near(one, other):
        return math.dist(one.getRgb(), other.getRgb()) < 70

    assert max(columns_with(theme.colours.accent)) + 2 < min(columns_with(theme.colours.text))
