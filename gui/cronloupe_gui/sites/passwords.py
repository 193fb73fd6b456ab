"""Passwords for the open sites. Those that the keyring does not take last until the app quits."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtWidgets import QWidget

from cronloupe_core.base.errors import AccessDenied
from cronloupe_core.base.profile import Profile, Secret, Secrets
from cronloupe_core.store.secrets import LABELS, SiteSecrets, save_secrets
from cronloupe_gui.kit.dialogs import show_error
from cronloupe_gui.shell.workspace import Workspace
from cronloupe_gui.sites.questions import SSH_SECRETS, PasswordDialog, wait_for_password


class PasswordNeeded(AccessDenied):
    title = "Password needed"

    def __init__(self, secret: Secret, reason: str) -> None:
        super().__init__(f"{reason} Enter the {LABELS[secret]} to go on.")
        self.secret, self.reason = secret, reason


class Passwords:
    """Only the site in view may interrupt. Any other waits, with a button, until it is opened."""

    def __init__(self, window: QWidget, workspace: Workspace) -> None:
        self._window, self._workspace = window, workspace
        self._typed: dict[str, dict[Secret, str]] = defaultdict(dict)
        self._declined: set[tuple[str, Secret]] = set()

    def secrets_for(self, profile: Profile) -> Secrets:
        return SiteSecrets(
            profile,
            self._prompt,
            self.typed(profile),
            saved=not profile.demo,
            from_site=partial(_configured, profile),
        )

    def typed(self, profile: Profile) -> dict[Secret, str]:
        return dict(self._typed[profile.id])

    def hold(self, profile: Profile, secrets: Mapping[Secret, str]) -> None:
        self._typed[profile.id].update(secrets)

    def ask(self, profile: Profile, error: PasswordNeeded, retry: Callable[[], object]) -> None:
        dialog = self._dialog(profile, error.secret, error.reason)
        dialog.accepted.connect(lambda: retry())
        dialog.open()

    def _prompt(self, profile: Profile, secret: Secret, reason: str) -> str | None:
        """Runs in the site's job queue."""
        if secret is Secret.SSH_ANSWER and secret in self._typed[profile.id]:
            return self._typed[profile.id].pop(secret)  # Given at the button, and good for once.
        in_view = {session.saved_id for session in self._workspace.selected} == {profile.id}
        if in_view and (profile.id, secret) not in self._declined:
            answer = wait_for_password(self._window, lambda: self._dialog(profile, secret, reason))
            if answer is not None:
                self._typed[profile.id].pop(Secret.SSH_ANSWER, None)
                return answer
            self._declined.add((profile.id, secret))
            if secret is Secret.SSH_PASSPHRASE:  # The account may take a password instead.
                return None
        raise PasswordNeeded(secret, reason)

    def _dialog(self, profile: Profile, secret: Secret, reason: str) -> PasswordDialog:
        dialog = PasswordDialog(self._window, profile, secret, reason)
        dialog.accepted.connect(lambda: self._take(profile, secret, dialog))
        return dialog

    def _take(self, profile: Profile, secret: Secret, dialog: PasswordDialog) -> None:
        secrets = {secret: dialog.password.text()}
        self._declined.discard((profile.id, secret))
        # The sites of one SSH account wait for the same answer.
        others = [
            session
            for session in self._workspace.saved
            if secret in SSH_SECRETS
            and session.profile.id != profile.id
            and session.profile.ssh == profile.ssh
            and isinstance(session.error, PasswordNeeded)
        ]
        profiles = [profile, *(session.profile for session in others)]
        for each in profiles:
            self.hold(each, secrets)
        for session in others:
            self._workspace.reconnect(session)

        def save(_: object) -> None:
            for each in profiles:
                save_secrets(each, secrets)

        if dialog.remember.isChecked():
            window = self._window
            self._workspace.store_jobs.submit(window, save, failed=lambda e: show_error(window, e))


def _configured(profile: Profile, secret: Secret, secrets: Secrets) -> str | None:
    from cronloupe_core.fleet.importing.folder import configured_secret

    return configured_secret(profile, secret, secrets)
