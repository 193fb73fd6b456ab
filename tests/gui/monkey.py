"""Uses the real window at random, and reports each crash, hang, exception and stuck change.

Run `python -m tests.gui.monkey --help`. A seed fixes the choices, but not the threads' timing.
"""

import argparse
import faulthandler
import gc
import os
import random
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import ExitStack, nullcontext
from pathlib import Path

from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractScrollArea,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QLineEdit,
    QMenu,
    QPlainTextEdit,
    QPushButton,
    QTabBar,
    QWidget,
)

from cronloupe_gui import crash, main
from cronloupe_gui.kit.dialogs import Dialog
from tests.gui.inspection import widget_faults
from tests.gui.quit_race import POISON

ROUND_ACTIONS = 1000
# These would end the run, or reach beyond the window and its sites.
AVOIDED = ("Quit", "Close Window", "Log", "Crontab", "This Computer", "Remove Site")
KEYS = ("Down", "Down", "Up", "Shift+Down", "End", "Home", "Tab", "Shift+Tab", "Esc", "a")
SENSIBLE_TEXTS = {"Hook": "probe_{}", "Name": "name_{}", "Interval": "90", "Arguments": "[{}]"}
ODD_TEXTS = ("", " ", "0", "-1", "+2 hours", "10 minutes", "wp", "<b>é😀&", "[", "x" * 300)


class Monkey:
    def __init__(self, window, seed, actions):
        self.window, self.workspace = window, window.workspace
        self.dice, self.left = random.Random(seed), actions
        self.profiles, self.deadline = [], None
        self.quits_in_mid_job = seed % 2 == 0
        self.timer = QTimer(window, singleShot=True, timeout=self.act)
        self.timer.start(0)

    def act(self):
        faulthandler.dump_traceback_later(180, exit=True)
        self.timer.start(self.dice.choice((0, 0, 0, 2, 10, 40, 100)))
        if not self.profiles:
            if self.workspace.sessions and all(s.tried_at for s in self.workspace.sessions):
                self.profiles = [s.profile for s in self.workspace.sessions if not s.network]
            return
        if popup := QApplication.activePopupWidget():
            popup.close()
        dialog = self.front_dialog()
        if isinstance(dialog, Dialog) and not dialog.property("met"):
            for fault in widget_faults(dialog):
                report(fault)
        if self.left <= 0:
            self.wind_down(dialog)
            return
        self.left -= 1
        moves = {self.collect_garbage: 1, self.reload_sites: 1}
        if dialog:
            dialog.setProperty("met", True)
            moves |= {self.fill_in: 8, self.confirm: 35, self.confirm_and_cancel: 6}
            moves |= {self.cancel: 16, self.click: 12, self.choose: 5, self.click_row: 4}
        else:
            moves |= {self.use_actions_menu: 26, self.use_any_menu: 12, self.click_row: 24}
            moves |= {self.click: 12, self.choose: 10, self.strike: 6, self.select_sites: 6}
            moves |= {self.fill_in: 1, self.resize: 1}
        [move] = self.dice.choices(list(moves), list(moves.values()))
        place = dialog or self.window
        print("action", move.__name__, type(dialog or self.window.view).__name__, flush=True)
        move(place)

    def front_dialog(self):
        shown = (w for w in QApplication.topLevelWidgets() if isinstance(w, QDialog))
        return QApplication.activeModalWidget() or next(filter(QWidget.isVisible, shown), None)

    def wind_down(self, dialog):
        """Half of the rounds quit amid their jobs. The others check that every change ends."""
        self.deadline = self.deadline or time.monotonic() + 150
        if time.monotonic() > self.deadline:
            report(f"A change or a dialog never ended. The dialog in front: {dialog}")
        elif not self.quits_in_mid_job and (dialog or self.window.context.writes.busy):
            dialog and dialog.reject()
            return
        self.timer.stop()
        self.workspace.refresh(self.workspace.sessions)
        QApplication.exit(0)

    def pick(self, choices):
        usable = [
            each
            for each in choices
            if each.isVisible() and each.isEnabled()
            if not any(word in getattr(each, "text", str)() for word in AVOIDED)
        ]
        choice = self.dice.choice(usable) if usable else None
        print("  on", type(choice).__name__, ascii(getattr(choice, "text", str)()[:60]), flush=True)
        return choice

    def pick_widget(self, place, *kinds):
        found = (each for kind in kinds for each in place.findChildren(kind))
        return self.pick(each for each in found if each.window() is place)

    def use_actions_menu(self, _):
        self.use_menu(self.window.menus.actions)

    def use_any_menu(self, _):
        menus = self.window.menus
        self.use_menu(self.dice.choice((menus.file, menus.edit, menus.view, menus.site)))

    def use_menu(self, menu):
        menu.aboutToShow.emit()
        if item := self.pick(each for each in menu.actions() if not each.isSeparator()):
            # `item.menu()` would have PySide hand the submenu over to a passing wrapper.
            submenus = {each.menuAction(): each for each in menu.findChildren(QMenu)}
            self.use_menu(submenus[item]) if item in submenus else item.trigger()

    def click(self, place):
        button = self.pick_widget(place, QAbstractButton)
        # A button with a menu would wait for that to close.
        if button and not getattr(button, "menu", bool)() and not names_a_place(place):
            button.click()

    def click_row(self, place):
        if area := self.pick_widget(place, QAbstractItemView, QAbstractScrollArea):
            port = area.viewport()
            at = QPoint(*(self.dice.randint(0, n) for n in (port.width(), min(port.height(), 300))))
            held = self.dice.choice([Qt.NoModifier] * 4 + [Qt.ShiftModifier, Qt.ControlModifier])
            QTest.mouseClick(port, Qt.LeftButton, held, at)

    def choose(self, place):
        if (box := self.pick_widget(place, QTabBar, QComboBox)) and box.count():
            box.setCurrentIndex(self.dice.randrange(box.count()))

    def strike(self, place):
        QTest.keySequence(place.focusWidget() or place, self.dice.choice(KEYS))

    def fill_in(self, place):
        for field in (*place.findChildren(QLineEdit), *place.findChildren(QPlainTextEdit)):
            if field.isVisible() and field.isEnabled() and not field.isReadOnly():
                text = SENSIBLE_TEXTS.get(field.accessibleName(), "").format(self.left)
                is_odd = self.dice.random() < 0.12
                if is_odd or text or place is self.window:
                    put = getattr(field, "setPlainText", None) or field.setText
                    put(self.dice.choice(ODD_TEXTS) if is_odd else text)

    def confirm(self, dialog):
        if self.dice.random() < 0.6:
            self.fill_in(dialog)
        go = self.pick(each for each in dialog.findChildren(QPushButton) if each.property("kind"))
        go.click() if go and not names_a_place(dialog) else dialog.reject()

    def confirm_and_cancel(self, dialog):
        self.confirm(dialog)
        if dialog.isVisible() and self.front_dialog() is dialog:
            dialog.reject()

    def cancel(self, dialog):
        dialog.close()

    def select_sites(self, _):
        sessions = self.workspace.sessions
        self.workspace.select(self.dice.sample(sessions, self.dice.choice((1, 1, len(sessions)))))

    def reload_sites(self, _):
        """As when the command line removes and adds sites while their jobs are running."""
        kept = self.dice.sample(self.profiles, len(self.profiles) - self.dice.randint(0, 1))
        self.workspace.refresh(self.workspace.sessions)
        self.workspace.set_profiles(kept)

    def resize(self, place):
        place.resize(self.dice.randint(800, 1500), self.dice.randint(500, 900))

    def collect_garbage(self, _):
        gc.collect()


def names_a_place(dialog):
    """Whether it takes a file, an address or a login. Such a dialog is filled in and cancelled."""
    if isinstance(dialog, QFileDialog) or type(dialog).__name__.startswith(("Import", "AddSites")):
        return True
    lines = dialog.findChildren(QLineEdit) if isinstance(dialog, QDialog) else ()
    return any(line.echoMode() == QLineEdit.EchoMode.Password for line in lines)


def report(fault):
    print("FAULT", fault, flush=True)
    return str(fault)


def stay_among(addresses):
    """Whatever is typed or clicked, no connection leaves this process but to the lab's servers."""

    def check(event, arguments):
        if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1"):
            raise ConnectionRefusedError("The monkey looks up no name.")
        if event == "socket.connect" and arguments[1] not in addresses:
            raise ConnectionRefusedError("The monkey stays in the lab.")

    sys.addaudithook(check)


def save_lab_sites(stack):
    """One site for each way in, and a network. Returns their servers' addresses."""
    import keyring

    from cronloupe_core.store.profiles import ProfileStore
    from cronloupe_core.store.secrets import save_secrets
    from tests.conftest import MemoryKeyring
    from tests.core.operations.queue.tables import Queue
    from tests.lab import Lab
    from tests.lab.companion import install_companion, run_cron
    from tests.lab.https import over_https

    keyring.set_keyring(MemoryKeyring())
    lab = stack.enter_context(Lab())
    plain, recorded, remote, network = (
        stack.enter_context(lab.wordpress(multisite=is_network))
        for is_network in (False, False, False, True)
    )
    for site in (plain, recorded, network):
        site.serve()
    over_https(remote)
    install_companion(recorded)
    Queue(plain).fill()
    for site in (plain, recorded, remote, network):
        for hook, delay in (("probe_ok", -7200), ("probe_throw", -60), ("probe_print", 600)):
            site.schedule(hook, [1], delay, "hourly")
    run_cron(recorded)
    for site, fields in (
        (plain, {"name": "Database"}),
        (recorded, {"name": "Folder", "path": str(recorded.path)}),
        (remote, {"name": "Address"}),
        (network, {"name": "Network"}),
    ):
        save_secrets(ProfileStore().save(site.profile(**fields)), site.secret_values)
    ports = [each.port for each in (lab.mariadb, plain, recorded, remote, network)]
    return [str(lab.mariadb.socket), *(("127.0.0.1", port) for port in ports)]


def play(seed, actions, has_lab):
    """One round, in this process, through the app's own `main`."""
    for name in POISON:  # glibc has read them, and the lab's servers need not be slowed down.
        os.environ.pop(name, None)
    faulthandler.enable()
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    QDesktopServices.openUrl = lambda url: True
    main.trace_native_crashes = nullcontext
    crash.crash_report = lambda error: report("".join(traceback.format_exception(error)))
    main._open_site = lambda window, _: setattr(window, "monkey", Monkey(window, seed, actions))
    with ExitStack() as stack:
        stay_among(save_lab_sites(stack) if has_lab else [])
        return main.main([] if has_lab else ["--demo"])


def run_round(seed, actions, has_lab=False):
    """Returns what went wrong, each with the actions before it. That is empty if all went well."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        environment = {"QT_QPA_PLATFORM": "offscreen", **os.environ, **POISON}
        environment |= {"CRONLOUPE_HOME": home, "PYTHONIOENCODING": "utf-8"}
        environment["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
        options = ["--here", f"--seed={seed}", f"--actions={actions}", *["--lab"] * has_lab]
        done = subprocess.run(
            [sys.executable, "-m", "tests.gui.monkey", *options],
            cwd=Path(__file__).parents[2],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
    lines = [line for line in done.stdout.splitlines() if "This plugin does not" not in line]
    places = [at for at, line in enumerate(lines) if line.startswith(("FAULT", "Traceback"))]
    made = [at for at, line in enumerate(lines) if line.startswith("action ")]
    faults = ["\n".join(lines[max(at - 8, 0) : at + 30]) for at in places[:5]]
    if done.returncode or len(made) != actions:
        last = lines[made[-3:][0] if made else 0 :][:80]
        faults.append("\n".join([f"Exit status {done.returncode}, {len(made)} actions", *last]))
    return faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--actions", type=int, default=ROUND_ACTIONS)
    parser.add_argument("--seed", type=int, default=1, help="each further round takes the next")
    parser.add_argument("--lab", action="store_true", help="use lab sites instead of the demo")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.here:
        sys.exit(play(options.seed, options.actions, options.lab))
    failed = 0
    for seed, start in enumerate(range(0, options.actions, ROUND_ACTIONS), options.seed):
        actions = min(ROUND_ACTIONS, options.actions - start)
        faults = run_round(seed, actions, options.lab)
        print(
            f"Seed {seed}: {actions} actions, {len(faults)} faults", *faults, sep="\n\n", flush=True
        )
        failed += bool(faults)
    print(f"{options.actions:,} actions. Rounds with faults: {failed}")
    sys.exit(bool(failed))
