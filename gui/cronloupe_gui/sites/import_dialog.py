"""Add Sites: one box for whatever is pasted or dropped."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QFileDialog, QPlainTextEdit, QWidget

from cronloupe_core.base.profile import Profile, Ssh
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.trust import UnknownHostKey
from cronloupe_core.fleet.importing.draft import Import
from cronloupe_core.store.secrets import SiteSecrets
from cronloupe_core.store.ssh_command import pasted_login
from cronloupe_gui.kit.dialogs import Dialog
from cronloupe_gui.kit.files import choose_files
from cronloupe_gui.kit.messages import CurrentJob, Note, Notices
from cronloupe_gui.kit.theme import Tone, code_font
from cronloupe_gui.kit.widgets import STRETCH, Label, button, form_layout, heading, row, wrapped
from cronloupe_gui.sites.drops import DropTarget
from cronloupe_gui.sites.fields import FIELDS, Field
from cronloupe_gui.sites.inputs import Input
from cronloupe_gui.sites.questions import ask_about_commands, ask_about_host_key, ask_for_password

_HELP = (
    "Paste or drop whatever you have, for one site or many: an address, an SSH login, a WordPress "
    "folder, a wp-config.php or .env, a database URL, or a CSV or JSON list. Nothing in it is run "
    "unless you allow it."
)
_EXAMPLES = (
    "https://example.com\nuser@ssh.example.com\n~/Sites/shop\nmysql://user@db.example.com/wp"
)
_SSH_FIELDS = (
    FIELDS["ssh.key_file"],
    FIELDS["ssh.jump"],
    Field("folder", "Look in", "The home folder and the usual web folders"),
)


class ImportDialog(Dialog):
    def __init__(
        self, parent: QWidget, found: Callable[[Import], object], by_hand: Callable[[], object]
    ) -> None:
        super().__init__(parent, "Add Sites")
        self._found, self._by_hand = found, by_hand
        self.text = QPlainTextEdit()
        self.text.setAccessibleName("Sites to add")
        self.text.setPlaceholderText(_EXAMPLES)
        self.text.setFont(code_font())
        self.text.setTabChangesFocus(True)
        self.text.setAcceptDrops(False)
        self.text.setMinimumHeight(6 * self.text.fontMetrics().lineSpacing())
        self.ssh = {field.key: Input(self, field) for field in _SSH_FIELDS}
        options = form_layout(*((each.field.label, each.widget) for each in self.ssh.values()))
        options.setContentsMargins(0, 0, 0, 0)
        self._ssh_options = wrapped(options)
        self._ssh_options.hide()
        self.notices, self._job = Notices(), CurrentJob()
        self.accept_on_ctrl_return(self.add_cancel_and("Continue", self._go))
        top = (heading("Add sites"), Label(_HELP, Tone.MUTED, wrap=True), self.text)
        ways = (self._ssh_options, row(*self._other_ways(), STRETCH))
        self.lay_out(*top, *ways, self.notices, self._job, self.buttons)
        self.resize(660, 450)
        self.finished.connect(self._job.stop)
        self.text.textChanged.connect(self._offer_ssh_options)
        DropTarget(self, self.read_paths, self.text.appendPlainText)
        self.text.setFocus()

    def read_paths(self, paths: Sequence[str]) -> None:
        self._start(partial(_read_paths, paths))

    def find_local_sites(self) -> None:
        self._start(find_local_sites)

    def _other_ways(self) -> list[QWidget]:
        choose, modes = partial(choose_files, self), QFileDialog.FileMode
        ways: dict[str, Callable[[], object]] = {
            "Choose Files…": partial(choose, "Choose Files", self.read_paths, modes.ExistingFiles),
            "Choose a Folder…": partial(
                choose, "Choose a Folder", self.read_paths, modes.Directory
            ),
            "Find on This Computer": self.find_local_sites,
            "Enter by Hand…": self._enter_by_hand,
        }
        return [button(text, take) for text, take in ways.items()]

    def _enter_by_hand(self) -> None:
        self.accept()
        self._by_hand()

    def _offer_ssh_options(self) -> None:
        lines = self.text.toPlainText()[:100_000].splitlines()
        self._ssh_options.setVisible(any(pasted_login(line.strip()) for line in lines))

    def _go(self) -> None:
        key_file, jump, folder = (each.text.strip() for each in self.ssh.values())
        text = self.text.toPlainText()
        prompt = partial(ask_for_password, self)
        # They last through the retries that follow each new server's key.
        logins: dict[Ssh, SiteSecrets] = {}

        def search(progress: Progress, login: str, named_folder: str) -> Import:
            from cronloupe_core.fleet.importing.discovery import USUAL_FOLDERS, find_sites

            ssh = Ssh(login, key_file=key_file, jump=jump)
            secrets = SiteSecrets(Profile("", ssh=ssh), prompt, saved=False)
            place = (named_folder or folder).removesuffix("/wp-config.php")
            folders = [place] if place else USUAL_FOLDERS
            return find_sites(ssh, logins.setdefault(ssh, secrets), progress, folders)

        def read(progress: Progress) -> Import:
            from cronloupe_core.fleet.importing.pasted import import_pasted

            return import_pasted(text, progress, partial(search, progress))

        self._start(read)

    def _start(self, work: Callable[[Progress], Import]) -> None:
        def failed(error: Exception) -> None:
            if isinstance(error, UnknownHostKey):
                ask_about_host_key(self, error, lambda: self._start(work))
            else:
                self.notices.show_error(error)

        self.notices.show_notes([])
        self._job.run("Reading…", work, self._take, failed)

    def _take(self, found: Import) -> None:
        if found.withheld:
            ask_about_commands(self, found, self._take)
        elif found.drafts:
            self.accept()
            self._found(found)
        else:
            text = "\n".join(found.problems[:5]) or "This describes no site."
            self.notices.show_notes([Note(text, Tone.BAD)])


def find_local_sites(progress: Progress) -> Import:
    from cronloupe_core.fleet.importing import folder

    return folder.find_local_sites(progress)


def _read_paths(paths: Sequence[str], progress: Progress) -> Import:
    from cronloupe_core.fleet.importing.sources import import_paths

    return import_paths(paths, progress)
