"""A profile's fields, in tabs. It knows nothing of saving or connecting."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFormLayout, QHBoxLayout, QLineEdit, QTabWidget, QWidget

from cronloupe_core.base.profile import Environment, Profile, Scheduler, Secret, Ssh, Tls, TlsMode
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import STRETCH, Label, column, form_layout, restyle, row, wrapped
from cronloupe_gui.sites.fields import (
    ADDRESS_KEYS,
    FIELDS,
    LOGIN_KEYS,
    PLACE_KEYS,
    SECRET,
    SECTIONS,
    SERVER_KEYS,
    Section,
)
from cronloupe_gui.sites.inputs import Input


def _keys_of(profile: Profile) -> set[str]:
    """Returns the fields that apply to the way in which the site is reached."""
    if profile.wordpress_user:
        return set(ADDRESS_KEYS)
    if not profile.sqlite_file:
        return FIELDS.keys() - {"sqlite_file", *LOGIN_KEYS}
    keys = FIELDS.keys() - {*SERVER_KEYS, *LOGIN_KEYS}
    return {key for key in keys if not key.removeprefix(SECRET).startswith(("ssh", "tls"))}


class ProfileForm(QTabWidget):
    edited = Signal(str)  # By the user; with the field's key.

    def __init__(self, groups: Iterable[str]) -> None:
        super().__init__()
        self.inputs = {key: Input(self, field) for key, field in FIELDS.items()}
        self._base = Profile("")
        self._typed: set[Secret] = set()
        self._found: dict[str, str] = {}
        self._loading = False
        self._lines: dict[str, tuple[int, QFormLayout, QHBoxLayout]] = {}
        self.tabBar().setAccessibleName("Sections")
        for section in SECTIONS:
            self.addTab(self._page(section), section.title)
        for key, each in self.inputs.items():
            each.changed.connect(partial(self._changed, key))
        self.inputs["group"].suggest(sorted(set(filter(None, groups)), key=str.casefold))

    def load(self, profile: Profile, secrets: Mapping[Secret, str], is_saved: bool = False) -> None:
        self._base, self._typed, self._found = profile, set(secrets), {}
        shown = replace(profile, ssh=profile.ssh or Ssh(""))
        self._show(
            {
                key: secrets.get(Secret(key.removeprefix(SECRET)), "")
                if field.kind == "secret"
                else str(attrgetter(key)(shown) or "")
                for key, field in FIELDS.items()
            }
        )
        for each in self.inputs.values():
            if isinstance(each.widget, QLineEdit) and each.field.kind == "secret" and is_saved:
                each.widget.setPlaceholderText("Unchanged")
        keys = _keys_of(profile)
        for key, (_, form, line) in self._lines.items():
            form.setRowVisible(line, key in keys)
        self._show_fingerprint()
        for at, section in enumerate(SECTIONS):
            self.setTabVisible(at, any(field.key in keys for field in section.fields))
        self.mark([])

    @property
    def profile(self) -> Profile:
        """As typed: `validated` tidies and checks it."""
        parts: dict[str, dict[str, Any]] = {"": {}, "ssh": {}, "tls": {}}
        for key, each in self.inputs.items():
            scope, _, name = key.rpartition(".")
            kind, text = each.field.kind, each.text
            if kind != "secret":
                value = int(text or 0) if kind == "number" else text
                parts[scope][name] = bool(text) if kind == "check" else value
        own, ssh, tls = parts.values()
        own |= {"port": own["port"] or Profile.port, "environment": Environment(own["environment"])}
        own["scheduler"] = Scheduler(own["scheduler"])
        tls["mode"] = TlsMode(tls["mode"])
        return replace(
            self._base, **own, ssh=Ssh(**ssh) if any(ssh.values()) else None, tls=Tls(**tls)
        )

    @property
    def secrets(self) -> dict[Secret, str]:
        """Only those that were typed or imported."""
        return {secret: self.inputs[SECRET + secret].text for secret in self._typed}

    def set_secret(self, secret: Secret, value: str) -> None:
        self._typed.add(secret)
        self._show({SECRET + secret: value})

    def fill_in(self, found: Profile) -> None:
        """What a connection showed. It is taken back once the form names another database."""
        values = {key: getattr(found, key) for key in ("name", "prefix", "url", "charset")}
        values = {key: value for key, value in values.items() if not self.inputs[key].text.strip()}
        self._found |= values
        self._show(values)

    def set_tls(self, tls: Tls) -> None:
        self._show({"tls.mode": tls.mode, "tls.fingerprint": tls.fingerprint})

    def mark(self, keys: list[str]) -> None:
        """Outline these fields, and go to the first."""
        for key, each in self.inputs.items():
            restyle(each.widget, invalid=key in keys)
        if known := [key for key in keys if key in self.inputs]:
            self.go_to(known[0])

    def go_to(self, key: str) -> None:
        self.setCurrentIndex(self._lines[key][0])
        self.inputs[key].widget.setFocus()

    def _page(self, section: Section) -> QWidget:
        form = form_layout()
        form.setHorizontalSpacing(12)
        form.setVerticalSpacing(8)
        form.setLabelAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        line = row()
        for field in section.fields:
            widget = self.inputs[field.key].widget
            label = Label("" if field.kind == "check" else field.label)
            label.setBuddy(widget)
            if field.beside:
                line.addWidget(label)
            else:
                line = row()
                label.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
                label.setMinimumWidth(label.fontMetrics().horizontalAdvance("WordPress folder "))
                form.addRow(label, line)
            line.addWidget(widget, 0 if field.beside else 1)
            self._lines[field.key] = (self.count(), form, line)
        about = [Label(section.about, Tone.MUTED, wrap=True)] if section.about else []
        return wrapped(column(*about, form, STRETCH, spacing=14, margins=(0, 14, 0, 0)))

    def _show(self, values: Mapping[str, str]) -> None:
        self._loading = True
        for key, value in values.items():
            self.inputs[key].text = value
        self._loading = False

    def _show_fingerprint(self) -> None:
        _, form, line = self._lines["tls.fingerprint"]
        form.setRowVisible(line, self.inputs["tls.mode"].text == TlsMode.PINNED)

    def _changed(self, key: str) -> None:
        if key == "tls.mode":
            self._show_fingerprint()
        if self._loading:
            return
        restyle(self.inputs[key].widget, invalid=False)
        self._found.pop(key, None)
        if key.startswith(SECRET):
            self._typed.add(Secret(key.removeprefix(SECRET)))
        elif key == "user":
            self._show({"is_wordpress_user": ""})
        elif key in PLACE_KEYS:
            found, self._found = self._found, {}
            self._show(dict.fromkeys(found, ""))
        self.edited.emit(key)
