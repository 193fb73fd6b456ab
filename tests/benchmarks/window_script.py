"""Runs inside the real app, drives its window, and prints what it measured as JSON."""

import gc
import json
import os
import statistics
import sys
import time
from pathlib import Path

from PySide6.QtCore import QEvent, QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog, QFileDialog, QLineEdit

from cronloupe_core.model.cron.edits import AddEvent
from cronloupe_core.model.result import ItemState
from cronloupe_core.php.values import encode
from cronloupe_gui import main as app
from cronloupe_gui.events.form import EventForm
from cronloupe_gui.shell.run_results import RunResults

REPEATS = 5
PAUSE = "Pause Event Until Resumed"
WORDS = ("plugin_job_1", "müller", "product 12", "daily", "nothing")


class Script:
    def __init__(self, window):
        self.window, self.workspace, self.figures = window, window.workspace, {}
        self._beat, self._stall = time.perf_counter(), 0
        self._pulse = QTimer(timerType=Qt.TimerType.PreciseTimer, timeout=self._note_beat)
        self._pulse.start(1)
        self._collected, self.figures["collection"] = False, 0
        gc.callbacks.append(self._note_collection)

    def _note_collection(self, _phase, details):
        self._collected |= details["generation"] == 2

    def _note_beat(self):
        self._beat, last = time.perf_counter(), self._beat
        if self._collected:
            self.figures["collection"] = max(self.figures["collection"], self._beat - last)
        else:
            self._stall = max(self._stall, self._beat - last)
        self._collected = False

    @property
    def table(self):
        return self.window.view.table

    def until(self, condition):
        loop, deadline = QEventLoop(), time.monotonic() + 120
        timer = QTimer(timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(lambda: (condition() or time.monotonic() > deadline) and loop.quit())
        timer.start(1)
        loop.exec()
        timer.stop()
        assert condition(), "Gave up waiting"

    def rest(self, seconds=0.7):
        # A dialog that this script closed would otherwise live until the script ends.
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end and not self.session.refreshing)

    def timed(self, act, done=None):
        """Until the table has been painted anew, or until `done`."""
        painted = []
        table = None if done else self.table
        if table:
            table.arranged.connect(note := lambda: painted.append(time.perf_counter()))
        started = time.perf_counter()
        act()
        self.until(done or (lambda: painted))
        seconds = (painted[0] if painted else time.perf_counter()) - started
        if table:
            table.arranged.disconnect(note)
        self.rest()
        return seconds

    def measure(self, name, samples):
        self._beat, self._stall = time.perf_counter(), 0
        self.figures[name] = [statistics.median(samples), self._stall]

    def run(self, launched):
        self.until(self.window.isVisible)
        self.figures["Start to a usable window"] = [time.time() - launched, 0]
        self.window.open_view("Events")
        self.until(lambda: self.workspace.selected and self.table.rows)
        self.figures["Start to painted events"] = [time.time() - launched, 0]
        self.session = self.workspace.selected[0]
        self.rest()
        self.figures["memory"] = [_resident_megabytes()]
        self.measure("Refresh", map(self._refresh, range(1000)))
        self.measure("Click a site", (self._click() for _ in range(REPEATS)))
        self.measure("Connect and show", (self._connect() for _ in range(REPEATS)))
        self.measure("Search", (self._search(word) for word in WORDS))
        self.timed(self.table.search_box.clear)
        chips = ("Recurring", "One-off", "Custom", "Core", "All")
        self.measure("Filter", (self.timed(lambda c=c: self.table.chips.choose(c)) for c in chips))
        titles = ("Hook", "Status", "Arguments", "Repeats", "Next run")
        self.measure("Sort", (self._sort(title) for title in titles))
        self.measure("Add one event", (self._save("Add Event…", n) for n in range(1, 4)))
        self.measure("Edit it", (self._save("Edit…", n) for n in range(4, 7)))
        self.measure("Pause or resume it", map(self._toggle, (PAUSE, "Resume", PAUSE)))
        self.measure("Delete a fifth, confirmed", (self._delete() for _ in range(1)))
        self.measure("Undo that", (self._undo() for _ in range(1)))
        self.measure(
            "Open the other views",
            map(
                self._open,
                [v.title for v in self.window.view_types if v.title != "Events"] + ["Events"],
            ),
        )
        self.figures["memory"].append(_resident_megabytes())
        self.timed(self.table.search_box.clear)
        export = Path(os.environ["CRONLOUPE_HOME"]) / "events.json"
        self.measure("Export all", (self._export(export) for _ in range(1)))
        self._delete()
        self.measure("Import that, a fifth new", (self._import(export) for _ in range(1)))
        export.unlink()  # Or the next size's file dialog would ask whether to replace it.
        self.measure("Run one through wp-cron.php", (self._run() for _ in range(3)))
        self._open("Locks")
        self.measure("Hold a lock", (self._hold() for _ in range(1)))
        self.measure("Release it", (self._release() for _ in range(1)))
        self.figures["memory"].append(_resident_megabytes())

    def _refresh(self, number):
        """One time in fifty, the row has changed."""
        if number % 50 == 0:
            edit = AddEvent("churn", int(time.time()) + 9999, None, encode([time.time()]))
            self.session.run(self.window, lambda site, _: site.apply(edit), bool, print)
        self.session.refresh(again=True)
        self.until(lambda: not self.session.refreshing)
        if number % 500 == 499:
            self.rest()
            self.figures["memory"].append(_resident_megabytes())
        return 0.0

    def _click(self):
        """It has been read in the background, as every saved site is."""
        self.workspace.select([])
        self.rest()
        return self.timed(lambda: self.workspace.select([self.session]))

    def _connect(self):
        shown = self.session.snapshot

        def is_painted():
            rows = self.table.rows
            return rows and rows[0][0].snapshot.events is not shown.events

        return self.timed(lambda: self.workspace.reconnect(self.session), is_painted)

    def _search(self, word):
        return self.timed(lambda: self.table.search_box.setText(word))

    def _sort(self, title):
        at = [column.title for column in self.table.spec.columns].index(title)
        header = self.table.grid.horizontalHeader()
        return self.timed(lambda: header.setSortIndicator(at, Qt.SortOrder.AscendingOrder))

    def _save(self, action, days):
        self._trigger(action)
        self.until(lambda: self.window.findChildren(EventForm))
        (form,) = self.window.findChildren(EventForm)
        form.hook.setText(f"added_{days}")
        form.time.setText(f"+{days} days")
        return self._change_selected(form.save_button.click)

    def _toggle(self, action):
        return self._change_selected(lambda: self._trigger(action))

    def _change_selected(self, act):
        """Until the table shows the new event, selected."""
        before = self.table.selected
        return self.timed(act, lambda: self.table.selected not in ([], before))

    def _delete(self):
        self._search("probe_bulk")
        self.table.grid.selectAll()
        self._trigger("Delete…")
        self.until(lambda: self._button("Delete"))
        return self.timed(self._button("Delete").click, lambda: not self.table.rows)

    def _undo(self):
        return self.timed(self._button("Undo", self.window).click, lambda: self.table.rows)

    def _export(self, path):
        toast = self.window.context.toast.label
        pick = self._picker("Export Listed Events…", path)
        return self.timed(pick, lambda: toast.text().startswith("Exported"))

    def _import(self, path):
        """The preview and the write together."""
        preview = self.timed(self._picker("Import Events…", path), lambda: self._button("Import"))
        return preview + self.timed(self._button("Import").click, lambda: self.table.rows)

    def _picker(self, action, path):
        self._trigger(action)
        (dialog,) = self.window.findChildren(QFileDialog)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        return dialog.accept

    def _run(self):
        """The first time, other events are due too, and the window asks."""

        def is_done():
            if agree := self._button("Run"):
                agree.click()
            return self._button("Close")

        self.table.grid.selectRow(0)
        seconds = self.timed(lambda: self._trigger("Run Now"), is_done)
        (results,) = self.window.findChildren(RunResults)
        assert [run.state for _, run in results.rows] == [ItemState.RAN], results.rows
        results.close()
        self.rest()
        return seconds

    def _hold(self):
        self._trigger("Hold Cron or a Job for a While…")
        return self.timed(self._button("Hold").click, lambda: self.table.rows)

    def _release(self):
        self.table.grid.selectRow(0)
        self._trigger("Release Lock…")
        self.until(lambda: self._button("Force Release"))
        return self.timed(self._button("Force Release").click, lambda: not self.table.rows)

    def _trigger(self, action):
        self.window.view.actions_by_text[action].trigger()

    def _button(self, text, parent=None):
        parents = [parent] if parent else self.window.findChildren(QDialog)
        buttons = (button for each in parents for button in each.findChildren(QAbstractButton))
        return next((b for b in buttons if b.isVisible() and b.text().startswith(text)), None)

    def _open(self, title):
        return self.timed(lambda: self.window.context.open_view(title), lambda: True)


def _resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6


def _scripted_window(build=app.build_window):
    window = build()

    def run():
        try:
            script = Script(window)
            script.run(float(sys.argv[1]))
            print(json.dumps(script.figures))
        except Exception as error:
            sys.__excepthook__(type(error), error, error.__traceback__)
        QApplication.exit()

    QTimer.singleShot(0, run)
    return window


if __name__ == "__main__":
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    app.build_window = _scripted_window
    app.main(["--site=Lab"])
