"""Adds a site by its address: the companion first, then a password from WordPress's own page."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from cronloupe_core.base.errors import Cancelled
from cronloupe_core.base.profile import FixedSecrets, Profile, Secret
from cronloupe_core.base.progress import Progress
from cronloupe_core.fleet.importing.draft import SiteDraft, site_name
from cronloupe_core.fleet.importing.saving import Saved, save_one
from cronloupe_core.fleet.importing.url import site_address
from cronloupe_core.model.companion.status import CompanionMissing
from cronloupe_core.operations.companion import ZIP_NAME, save_zip
from cronloupe_core.store.validation import InvalidField, validated
from cronloupe_gui.kit.dialogs import Dialog
from cronloupe_gui.kit.files import choose_file
from cronloupe_gui.kit.jobs import JobQueue, expected, post
from cronloupe_gui.kit.messages import CurrentJob, Note, Notices, Offer
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import Label, form_layout, heading
from cronloupe_gui.shell.workspace import Workspace
from cronloupe_gui.sites.fields import APPLICATION_PASSWORD, FIELDS, HTTP_PASSWORD, Field
from cronloupe_gui.sites.inputs import Input

if TYPE_CHECKING:
    from cronloupe_core.fleet.authorising import SiteIndex, WordPressLogin

T = TypeVar("T")

_ABOUT = (
    "For a site where all you have is an administrator's login to wp-admin. It gets a small "
    "plugin, the companion, and Cronloupe gets an application password that you can revoke."
)
_UPLOAD = "This site needs the companion. Save its zip, then upload and activate that in wp-admin."
_APPROVE = "Approve Cronloupe in your browser, or paste an application password above."
_FIELDS = (
    Field("url", "Address", "https://example.com"),
    *(FIELDS[key] for key in ("http_user", HTTP_PASSWORD, "wordpress_user", APPLICATION_PASSWORD)),
)


class AddressDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        saved: Callable[[Saved, bool], object],
        draft: SiteDraft | None = None,
    ) -> None:
        super().__init__(parent, "Connect by Address")
        self._workspace, self._saved = workspace, saved
        self._base = draft.profile if draft else Profile("")
        self._site: SiteIndex | None = None
        self.inputs = {field.key: Input(self, field) for field in _FIELDS}
        self.notices, self._job, self._form = Notices(), CurrentJob(), form_layout()
        self._form.setHorizontalSpacing(12)
        for key, each in self.inputs.items():
            self._form.addRow(Label(each.field.label), each.widget)
            each.text = getattr(self._base, key, "")
            self._form.setRowVisible(each.widget, key == "url" or bool(each.text))
        self.inputs["url"].changed.connect(self._start_over)
        self.add_cancel_and("Continue", self.go)
        about = Label(_ABOUT, Tone.MUTED, wrap=True)
        about.setFixedWidth(560)
        parts = (about, self._form, self.notices, self._job, self.buttons)
        layout = self.lay_out(heading("Connect by address"), *parts)
        layout.setSizeConstraint(layout.SizeConstraint.SetFixedSize)
        self.finished.connect(self._job.stop)
        self.inputs["url"].widget.setFocus()

    def go(self) -> None:
        if self._site and self.inputs[APPLICATION_PASSWORD].text.strip():
            self._connect()
        else:
            self._run("Looking at the site…", _look, self._found)

    def _found(self, site: SiteIndex) -> None:
        self._site = site
        if not site.has_routes:
            self._ask_for_companion(site, "Cronloupe carries on by itself.")
        elif self.inputs[APPLICATION_PASSWORD].text.strip():
            self._connect()
        else:
            self._authorise(site)

    def _ask_for_companion(self, site: SiteIndex, next_step: str) -> None:
        from cronloupe_core.fleet.authorising import upload_page, wait_for_companion

        save = partial(
            choose_file, self, "Save the Companion", ["Zip (*.zip)"], self.save_zip, ZIP_NAME
        )
        offers = (
            Offer("Save Zip…", save),
            Offer("Open Upload Page", partial(_browse, upload_page(site))),
        )
        if not site.has_routes:  # An old companion looks like a new one, so waiting would not help.
            self._run("Waiting for the companion…", wait_for_companion, self._found)
        self.notices.show_notes([Note(f"{_UPLOAD} {next_step}", Tone.INFO, offers)])

    def save_zip(self, path: Path) -> None:
        from cronloupe_core.fleet.authorising import upload_page

        def saved(_: object) -> None:
            if self._site:
                _browse(upload_page(self._site))

        JobQueue().submit(self, lambda _: save_zip(path, routes=True), saved, self._failed)

    def _authorise(self, site: SiteIndex) -> None:
        from cronloupe_core.fleet.authorising import LoginReceiver, authorisation_page

        def receive(_: Profile, __: FixedSecrets, progress: Progress) -> WordPressLogin | None:
            with LoginReceiver() as receiver:
                post(self, partial(_browse, authorisation_page(site, receiver.url)))
                return receiver.wait(progress)

        self._reveal("wordpress_user", APPLICATION_PASSWORD)
        self._run("Waiting for your browser…", receive, self._received)
        by_hand = Offer("Get One to Paste", partial(_browse, authorisation_page(site)))
        self.notices.show_notes([Note(_APPROVE, Tone.INFO, (by_hand,), key=site)])

    def _received(self, login: WordPressLogin | None) -> None:
        if not login:
            self.notices.show_notes([Note("It was not approved. Continue asks again.")])
            return
        self.inputs["wordpress_user"].text = login.user
        self.inputs[APPLICATION_PASSWORD].text = login.password
        self.activateWindow()
        self._connect()

    def _connect(self) -> None:
        def connect(profile: Profile, secrets: FixedSecrets, _: Progress) -> SiteDraft:
            from cronloupe_core.site import Site

            if not profile.wordpress_user:
                raise InvalidField("wordpress_user", "Enter the user whose password this is.")
            with Site(validated(replace(profile, name="new")), secrets) as site:
                title = site.snapshot(database_only=True).name.strip()[:100]
            name = profile.name or title or site_name(profile.url)
            return SiteDraft(replace(profile, name=name), secrets.values)

        self._run("Connecting…", connect, self._save)

    def _save(self, draft: SiteDraft) -> None:
        def done(saved: Saved) -> None:
            self.accept()
            self._saved(saved, True)

        profile = replace(draft.profile, name=self._workspace.free_name(draft.profile.name))
        self.setEnabled(False)
        work = partial(save_one, replace(draft, profile=profile))
        self._workspace.store_jobs.submit(self, lambda _: work(), done, self._failed)

    def _run(
        self,
        text: str,
        work: Callable[[Profile, FixedSecrets, Progress], T],
        done: Callable[[T], object],
    ) -> None:
        self.notices.show_notes([])
        typed = {key: each.text.strip() for key, each in self.inputs.items()}
        passwords = {
            Secret.HTTP: typed[HTTP_PASSWORD],
            Secret.WORDPRESS: typed[APPLICATION_PASSWORD],
        }
        secrets = FixedSecrets({secret: text for secret, text in passwords.items() if text})
        profile = replace(
            self._base, wordpress_user=typed["wordpress_user"], http_user=typed["http_user"]
        )
        url = self._site.url if self._site else typed["url"]

        def start(progress: Progress) -> T:
            return work(replace(profile, url=site_address(url)), secrets, progress)

        self._job.run(text, start, done, self._failed)

    def _failed(self, error: Exception) -> None:
        from cronloupe_core.fleet.authorising import NeedsHttpLogin

        self.setEnabled(True)
        if isinstance(expected(error), CompanionMissing) and self._site:
            self._ask_for_companion(self._site, "Then press Continue.")
            return
        text = str(error)
        if isinstance(error, NeedsHttpLogin):
            if not self.inputs["http_user"].text:
                text = "The site asks visitors for a login of its own. Enter that above."
            self._reveal("http_user", HTTP_PASSWORD)
        self.notices.show_notes([] if isinstance(error, Cancelled) else [Note(text, Tone.BAD)])

    def _reveal(self, *keys: str) -> None:
        for key in keys:
            self._form.setRowVisible(self.inputs[key].widget, True)
        self.inputs[keys[0]].widget.setFocus()

    def _start_over(self) -> None:
        """One site's passwords are not sent to the next."""
        self._job.stop()
        self._site = None
        self.inputs[APPLICATION_PASSWORD].text = self.inputs[HTTP_PASSWORD].text = ""
        self.notices.show_notes([])


def _look(profile: Profile, secrets: FixedSecrets, _: Progress) -> SiteIndex:
    from cronloupe_core.fleet.authorising import read_index

    if not profile.url:
        raise InvalidField("url", "Enter the site's address.")
    return read_index(profile, secrets)


def _browse(url: str) -> None:
    QDesktopServices.openUrl(QUrl.fromEncoded(url.encode()))
