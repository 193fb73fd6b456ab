"""Where new sites come from: a file, pasted text or an SSH account."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QPlainTextEdit, QTabWidget, QWidget

from cronloupe_core.base.errors import Cancelled, CronloupeError
from cronloupe_core.base.profile import Profile, Secret, Ssh
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.trust import UnknownHostKey
from cronloupe_core.fleet.importing.draft import Import
from cronloupe_core.store.secrets import SiteSecrets
from cronloupe_gui.kit.dialogs import Dialog
from cronloupe_gui.kit.files import choose_files
from cronloupe_gui.kit.jobs import JobQueue
from cronloupe_gui.kit.messages import CurrentJob, Note, Notices
from cronloupe_gui.kit.theme import Tone, code_font
from cronloupe_gui.kit.widgets import (
    STRETCH,
    Label,
    button,
    column,
    form_layout,
    heading,
    row,
)
from cronloupe_gui.sites.drops import accept_drops
from cronloupe_gui.sites.fields import FIELDS, Field
from cronloupe_gui.sites.inputs import Input
from cronloupe_gui.sites.local_sites import find_local_sites
from cronloupe_gui.sites.questions import (
    PasswordDialog,
    ask_about_commands,
    ask_about_host_key,
    wait_for_password,
)

_FILE_HELP = (
    "Paste a site's address. Or choose, drop or paste a wp-config.php, a .env, database URLs, or a "
    "CSV or JSON list of sites. A WordPress folder or a SQLite database works too. Nothing in them "
    "is run unless you allow it."
)
_SSH_HELP = (
    "Cronloupe finds the WordPress folders of an account and reads each wp-config.php, without "
    "running it. Your agent and ~/.ssh/config are used."
)
_SSH_FIELDS = (
    Field("server", "Server", "user@host, user@host:port, or a name in ~/.ssh/config"),
    FIELDS["ssh.key_file"],
    FIELDS["ssh.jump"],
    Field("folder", "Look in", "The home folder and the usual web folders"),
)


class ImportDialog(Dialog):
    def __init__(self, parent: QWidget, found: Callable[[Import], object]) -> None:
        super().__init__(parent, "Add Sites")
        self._found = found
        self.text = QPlainTextEdit()
        self.text.setAccessibleName("Pasted text")
        self.text.setPlaceholderText("mysql://user@db.example.com/wordpress")
        self.text.setFont(code_font())
        self.text.setTabChangesFocus(True)
        self.text.setAcceptDrops(False)
        self.ssh = {field.key: Input(self, field) for field in _SSH_FIELDS}
        self.tabs = QTabWidget()
        self.tabs.addTab(self._file_page(), "File or Text")
        self.tabs.addTab(self._ssh_page(), "SSH Account")
        self.notices, self._job = Notices(), CurrentJob()
        self.accept_on_ctrl_return(self.add_cancel_and("Continue", self._go))
        title = heading("Add sites from a file or a server")
        self.lay_out(title, self.tabs, self.notices, self._job, self.buttons)
        self.resize(600, 420)
        self.finished.connect(self._job.stop)
        accept_drops(self, self.read_paths, self.text.setPlainText)
        self.text.setFocus()

    def show_ssh(self) -> None:
        self.tabs.setCurrentIndex(1)
        self.ssh["server"].widget.setFocus()

    def read_paths(self, paths: Sequence[str]) -> None:
        self._start(partial(_read_paths, paths))

    def find_local_sites(self) -> None:
        self._start(find_local_sites)

    def _file_page(self) -> QWidget:
        modes = QFileDialog.FileMode
        pickers = [
            button(f"{title}…", partial(choose_files, self, title, self.read_paths, mode))
            for title, mode in (
                ("Choose Files", modes.ExistingFiles),
                ("Choose a Folder", modes.Directory),
            )
        ]
        pickers.append(button("Find on This Computer", self.find_local_sites))
        for picker in pickers:
            picker.setAutoDefault(False)
        about = Label(_FILE_HELP, Tone.MUTED, wrap=True)
        page = QWidget()
        parts = (about, self.text, row(*pickers, STRETCH))
        page.setLayout(column(*parts, spacing=12, margins=(0, 14, 0, 0)))
        return page

    def _ssh_page(self) -> QWidget:
        form = form_layout()
        form.setHorizontalSpacing(12)
        for each in self.ssh.values():
            form.addRow(Label(each.field.label), each.widget)
        page = QWidget()
        about = Label(_SSH_HELP, Tone.MUTED, wrap=True)
        page.setLayout(column(about, form, STRETCH, spacing=14, margins=(0, 14, 0, 0)))
        return page

    def _go(self) -> None:
        if self.tabs.currentIndex() == 0:
            self._start(partial(_read_text, self.text.toPlainText()))
            return
        server, key_file, jump, folder = (each.text.strip() for each in self.ssh.values())
        ssh = Ssh(server, key_file=key_file, jump=jump)
        secrets = SiteSecrets(Profile("", ssh=ssh), self._prompt, saved=False)
        self._start(partial(_search_account, ssh, secrets, folder))

    def _prompt(self, profile: Profile, secret: Secret, reason: str) -> str | None:
        def make() -> PasswordDialog:
            dialog = PasswordDialog(self, profile, secret, reason)
            dialog.remember.hide()
            return dialog

        return wait_for_password(self, make)

    def _start(self, work: Callable[[Progress], Import]) -> None:
        self._job.stop()
        self.notices.show_notes([])

        def done(found: Import) -> None:
            if progress.cancelled:
                return
            self._job.stop()
            self._take(found)

        def failed(error: Exception) -> None:
            if not isinstance(error, CronloupeError):
                self._job.stop()
                raise error
            if progress.cancelled or isinstance(error, Cancelled):
                return
            self._job.stop()
            if isinstance(error, UnknownHostKey):
                ask_about_host_key(self, error, lambda: self._start(work))
            else:
                self.notices.show_notes([Note(str(error), Tone.BAD)])

        def step(text: str) -> None:
            if not progress.cancelled:
                activity.label.setText(text)

        progress = JobQueue().submit(self, work, done, failed, step)
        activity = self._job.follow(progress, "Reading…")

    def _take(self, found: Import) -> None:
        if found.withheld:
            ask_about_commands(self, found, self._take)
        elif found.drafts:
            self.accept()
            self._found(found)
        else:
            text = "\n".join(found.problems[:5]) or "This describes no site."
            self.notices.show_notes([Note(text, Tone.BAD)])


def _read_text(text: str, progress: Progress) -> Import:
    from cronloupe_core.fleet.importing.sources import import_text

    path = _pasted_path(text)
    return _read_paths([path], progress) if path else import_text(text)


def _pasted_path(text: str) -> str:
    name = text.strip().strip('"')  # Windows copies a path with quotes.
    # Merely looking at a network share would send it the user's Windows login.
    if name.replace("\\", "/").startswith(("//", "/??/")):
        return ""
    with suppress(OSError, RuntimeError, ValueError):  # Text that is no path.
        path = Path(name).expanduser()
        if path.is_absolute() and path.exists():
            return str(path)
    return ""


def _read_paths(paths: Sequence[str], progress: Progress) -> Import:
    from cronloupe_core.fleet.importing.sources import import_paths

    return import_paths(paths, progress)


def _search_account(ssh: Ssh, secrets: SiteSecrets, folder: str, progress: Progress) -> Import:
    from cronloupe_core.fleet.importing.discovery import USUAL_FOLDERS, find_sites

    folder = folder.removesuffix("/wp-config.php")
    return find_sites(ssh, secrets, progress, [folder] if folder else USUAL_FOLDERS)
