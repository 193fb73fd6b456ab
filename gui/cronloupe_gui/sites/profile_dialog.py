"""The dialog that adds or edits one site. Whatever fails, it keeps what was typed."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.base.profile import Profile, Secret, Secrets, Tls
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.trust import InsecureConnection, UnknownHostKey
from cronloupe_core.fleet.importing.draft import SiteDraft
from cronloupe_core.fleet.importing.saving import Saved, save_one
from cronloupe_core.store.secrets import SiteSecrets
from cronloupe_core.store.validation import InvalidField, validated
from cronloupe_gui.kit.dialogs import Dialog, Role
from cronloupe_gui.kit.jobs import post
from cronloupe_gui.kit.messages import CurrentJob, Note, Notices
from cronloupe_gui.kit.widgets import button, heading, row
from cronloupe_gui.shell.workspace import Workspace
from cronloupe_gui.sites.drafts import draft_notes, missing_keys
from cronloupe_gui.sites.form import ProfileForm
from cronloupe_gui.sites.questions import ask_about_encryption, ask_about_host_key, ask_for_password
from cronloupe_gui.sites.steps import Steps

if TYPE_CHECKING:
    from cronloupe_core.fleet.diagnosis import Step
    from cronloupe_core.fleet.importing.installs import FoundInstall


class ProfileDialog(Dialog):
    """`saved` gets what was stored, and whether the user wants to open the site.

    For a saved site, pass `known`: passwords that a test may use, but that are not to be stored.
    """

    def __init__(
        self,
        parent: QWidget,
        workspace: Workspace,
        draft: SiteDraft,
        saved: Callable[[Saved, bool], object],
        *,
        known: Mapping[Secret, str] | None = None,
    ) -> None:
        is_saved = known is not None
        title = "Edit Site" if is_saved else "Add Site"
        super().__init__(parent, title)
        self._workspace, self._saved = workspace, saved
        self._original = draft.profile if is_saved else None
        self._known = dict(known or {})
        self.form = ProfileForm(session.profile.group for session in workspace.saved)
        self.form.load(draft.profile, draft.secrets, is_saved)
        self.notices, self.steps, self._job = Notices(), Steps(), CurrentJob()

        top = heading(title.capitalize())
        test = button("Test", partial(self._try, False))
        self.add_button(button("Cancel", self.reject), Role.RejectRole)
        self.add_button(button("Save", partial(self._save, False)), Role.AcceptRole)
        connect = button("Connect", partial(self._try, True), "primary")
        self.add_button(connect, Role.AcceptRole, default=True)
        foot = row(test, self.buttons)
        layout = self.lay_out(top, self.form, self.notices, self.steps, self._job, foot)
        layout.setSizeConstraint(layout.SizeConstraint.SetFixedSize)
        self.form.setFixedWidth(560)

        self.form.edited.connect(self._job.stop)
        self.finished.connect(self._job.stop)
        self.notices.show_notes(draft_notes(draft))
        profile = draft.profile
        self.form.go_to("name" if profile.database or profile.sqlite_file or is_saved else "host")
        self.form.mark(missing_keys(draft))

    def _draft(self) -> SiteDraft | None:
        """None, with the field marked, where the form is not sound."""
        profile, secrets = self.form.profile, self.form.secrets
        if not self._original and not (profile.sqlite_file or profile.wordpress_user):
            secrets.setdefault(Secret.DATABASE, "")
        name = profile.name.strip() or self._workspace.free_name(profile.database.strip() or "Site")
        try:
            profile = validated(replace(profile, name=name))
        except InvalidField as error:
            self._show_error(error)
            return None
        self.notices.show_notes([])
        self.form.mark([])
        return SiteDraft(profile, secrets)

    def _try(self, then_open: bool) -> None:
        self._job.stop()
        if not (draft := self._draft()):
            return
        profile = draft.profile
        known = {**self._known, **draft.secrets}
        secrets = SiteSecrets(profile, self._prompt, known, saved=bool(self._original))

        def work(own: Progress) -> Sequence[FoundInstall]:
            def show(step: Step) -> None:
                post(self, lambda: None if own.cancelled else self.steps.add(step))

            return _diagnose(profile, secrets, then_open, own, show)

        self.steps.clear()
        tested = partial(self._tested, profile, then_open)
        self._job.run("Connecting…", work, tested, self._show_error)

    def _prompt(self, profile: Profile, secret: Secret, reason: str) -> str | None:
        """Runs in the test's job. The answer goes into the form, to be saved with the site."""
        answer = ask_for_password(self, profile, secret, reason)
        if answer is not None and secret is not Secret.SSH_ANSWER:
            post(self, lambda: self.form.set_secret(secret, answer))
        return answer

    def _tested(self, profile: Profile, then_open: bool, found: Sequence[FoundInstall]) -> None:
        if len(found) == 1:
            filled = found[0].fill_in(self.form.profile)
            self.form.fill_in(replace(filled, name=self._workspace.free_name(filled.name)))
        elif found:
            self.form.inputs["prefix"].suggest([each.prefix for each in found])
            self.form.mark(["prefix"])
            lines = "".join(f"\n{each.prefix}  {each.name}, {each.url}" for each in found[:6])
            self.notices.show_notes([Note(f"Choose the table prefix of your site:{lines}")])
        failed = next((step for step in self.steps.steps if step.required and not step.ok), None)
        if not failed:
            if then_open:
                self._save(True)
        elif isinstance(failed.error, UnknownHostKey):
            ask_about_host_key(self, failed.error, partial(self._try, then_open))
        elif isinstance(failed.error, InsecureConnection):

            def chosen(tls: Tls) -> None:
                self.form.set_tls(tls)
                self._try(then_open)

            ask_about_encryption(self, failed.error, profile, chosen, self.show_ssh)

    def show_ssh(self) -> None:
        self.form.go_to("ssh.host")

    def _save(self, then_open: bool) -> None:
        self._job.stop()
        if not (draft := self._draft()):
            return

        def done(saved: Saved) -> None:
            self.accept()
            self._saved(saved, then_open)

        self.setEnabled(False)
        work = partial(save_one, draft, self._original)
        self._workspace.store_jobs.submit(self, lambda _: work(), done, self._show_error)

    def _show_error(self, error: Exception) -> None:
        self.setEnabled(True)
        self.notices.show_error(error)
        self.form.mark([error.field] if isinstance(error, InvalidField) else [])


def _diagnose(
    profile: Profile,
    secrets: Secrets,
    only_required: bool,
    progress: Progress,
    show: Callable[[Step], None],
) -> Sequence[FoundInstall]:
    from cronloupe_core.fleet.diagnosis import test_connection
    from cronloupe_core.fleet.importing.installs import find_installs
    from cronloupe_core.site import Site

    is_open = False
    for step in test_connection(profile, secrets):
        if progress.cancelled or (only_required and not step.required):
            break
        show(step)
        is_open = is_open or step.ok
    progress.check()
    # Whatever keeps the installs from being listed, a step has said it already.
    with suppress(CronloupeError), closing(Site(profile, secrets)) as site:
        return find_installs(site) if is_open else []
    return []
