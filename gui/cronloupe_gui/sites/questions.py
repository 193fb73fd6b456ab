"""What only the user can answer on the way to a site: a password, or whom to trust."""

from collections.abc import Callable
from concurrent.futures import Future

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QLineEdit, QPlainTextEdit, QWidget
from shiboken6 import isValid

from cronloupe_core.base.profile import Profile, Secret, Tls, address
from cronloupe_core.base.text import count, printable
from cronloupe_core.base.trust import InsecureConnection, UnknownHostKey
from cronloupe_core.fleet.importing.draft import Import, commands_text
from cronloupe_core.store.secrets import LABELS
from cronloupe_gui.kit.dialogs import Dialog, Question, show_error
from cronloupe_gui.kit.jobs import JobQueue, ask_ui
from cronloupe_gui.kit.messages import Offer
from cronloupe_gui.kit.theme import Tone, code_font
from cronloupe_gui.kit.widgets import Label, heading

SSH_SECRETS = (Secret.SSH_PASSWORD, Secret.SSH_PASSPHRASE, Secret.SSH_JUMP_PASSWORD)


class PasswordDialog(Dialog):
    def __init__(self, parent: QWidget, profile: Profile, secret: Secret, reason: str) -> None:
        super().__init__(parent, "Cronloupe")
        self.password = QLineEdit()
        self.password.setEchoMode(QLineEdit.EchoMode.Password)
        self.password.setAccessibleName(LABELS[secret])
        self.remember = QCheckBox("Remember it in the system keyring")
        self.remember.setChecked(secret is not Secret.SSH_ANSWER)
        self.add_cancel_and("Continue", self.accept)
        title = f"Enter the {LABELS[secret]}" + f" for {profile.name}" * bool(profile.name)
        self.reason = Label(printable(f"{_whose(profile, secret)}{reason}"), Tone.MUTED, wrap=True)
        parts = (heading(printable(title)), self.reason, self.password, self.remember, self.buttons)
        self.lay_out(*parts)
        self.remember.setVisible(self.remember.isChecked())
        self.setMinimumWidth(480)
        self.password.setFocus()


def _whose(profile: Profile, secret: Secret) -> str:
    if secret in (Secret.DATABASE, Secret.WORDPRESS):
        return f"User {profile.wordpress_user or profile.user} at {address(profile)}. "
    return f"SSH server {profile.ssh.host}. " if profile.ssh and secret in SSH_SECRETS else ""


def wait_for_password(parent: QWidget, make: Callable[[], PasswordDialog]) -> str | None:
    """From a job: only that job waits. None if the user declines or `parent` goes away."""
    answer: Future[str | None] = Future()

    def settle(value: str | None) -> None:
        if not answer.done():
            answer.set_result(value)

    def ask() -> None:
        if not isValid(parent) or not parent.isVisible():
            settle(None)
            return
        dialog = make()
        dialog.accepted.connect(lambda: settle(dialog.password.text()))
        dialog.destroyed.connect(lambda: settle(None))
        dialog.open()

    ask_ui(ask)
    return answer.result()


def ask_for_password(parent: QWidget, profile: Profile, secret: Secret, reason: str) -> str | None:
    """As `wait_for_password`, for a dialog's own job, with no offer to remember the answer."""

    def make() -> PasswordDialog:
        dialog = PasswordDialog(parent, profile, secret, reason)
        dialog.remember.hide()
        return dialog

    return wait_for_password(parent, make)


def ask_about_host_key(parent: QWidget, error: UnknownHostKey, retry: Callable[[], object]) -> None:
    def approve() -> None:
        JobQueue().submit(
            parent, lambda _: error.approve(), lambda _: retry(), lambda e: show_error(parent, e)
        )

    text = (
        f"You have not connected to {printable(error.host)} before. Compare the fingerprint of its "
        f"{printable(error.key_type)} key with the one that your hosting provider publishes."
    )
    question = Question(parent, error.title, text, offer=Offer("Trust This Server", approve))
    _add_facts(question, error.fingerprint)
    question.open()


def ask_about_encryption(
    parent: QWidget,
    error: InsecureConnection,
    profile: Profile,
    chosen: Callable[[Tls], object],
    tunnel: Callable[[], object],
) -> None:
    text = (
        f"{error.problem} Your password was not sent. Without a verified connection to "
        f"{printable(address(profile))}, someone on the way could read it. An SSH tunnel is the "
        "safest way out. Your choice holds for this site only."
    )
    choices = [Offer("Go Without Encryption", lambda: chosen(error.unencrypted(profile).tls))]
    if error.certificate:
        choices.insert(
            0, Offer("Trust This Certificate", lambda: chosen(error.trusting(profile).tls))
        )
    question = Question(parent, error.title, text, offer=Offer("Use SSH…", tunnel), others=choices)
    if found := error.certificate:
        facts = (f"For: {found.subject}", f"From: {found.issuer}", f"Until: {found.expires}")
        half = len(found.fingerprint) // 2 + 1
        digest = f"SHA-256:\n{found.fingerprint[:half]}\n{found.fingerprint[half:]}"
        _add_facts(question, "\n".join([*(printable(fact)[:70] for fact in facts), digest]))
    question.open()


def ask_about_commands(parent: QWidget, found: Import, go_on: Callable[[Import], object]) -> None:
    sites = count(len(found.withheld), "site")
    text = (
        f"The list says what to run for {sites}. Cronloupe would run it with your rights whenever "
        "it opens the site. Allow it only if you trust whoever made the list."
    )
    offer = Offer("Allow", lambda: go_on(found.with_consent()))
    leave_out = Offer(f"Leave Out {sites.title()}", lambda: go_on(found.without_consent()))
    others = [leave_out] if found.drafts else []
    question = Question(parent, "Allow commands from this list?", text, offer=offer, others=others)
    commands = QPlainTextEdit(commands_text(found.withheld))
    commands.setAccessibleName("Commands")
    commands.setReadOnly(True)
    commands.setTabChangesFocus(True)
    commands.setFont(code_font())
    question.content.addWidget(commands)
    question.setMinimumWidth(640)
    question.open()


def _add_facts(question: Question, text: str) -> None:
    facts = Label(text)
    facts.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    facts.setFont(code_font())
    question.content.addWidget(facts)
    question.setMinimumWidth(600)
