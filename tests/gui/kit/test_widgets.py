from functools import partial

import pytest
from PySide6.QtWidgets import QPushButton

from cronloupe_gui.kit.clock import brief
from cronloupe_gui.kit.messages import Empty, Offer, Placeholder
from cronloupe_gui.kit.widgets import Paragraph


def test_a_long_hook_is_copied_without_the_marks_that_let_it_wrap(qtbot):
    text = "woocommerce_scheduled_subscription_payment\nsecond line"
    paragraph = Paragraph(text)
    qtbot.addWidget(paragraph)
    paragraph.selectAll()
    assert paragraph.toPlainText() != text
    assert paragraph.createMimeDataFromSelection().text() == text


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ("41 minutes 2 seconds ago", "41 min ago"),
        ("in 1 minute 1 second", "in 1 min"),
        ("in 59 seconds", "in 59 s"),
        ("2 hours 14 minutes ago", "2 h 14 min ago"),
    ],
)
def test_seconds_show_only_in_the_last_minute(words, shown):
    assert brief(words) == shown


def test_an_empty_state_that_reads_the_same_takes_its_latest_offer(qtbot):
    qtbot.addWidget(placeholder := Placeholder())
    taken = []
    for site in ("first", "second"):
        offer = Offer("Install", partial(taken.append, site))
        placeholder.show_state(Empty("Nothing is recorded", offers=(offer,)))
    placeholder.findChild(QPushButton).click()
    assert taken == ["second"]
