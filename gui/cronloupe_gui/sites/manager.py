"""The menu commands for saved sites, and the ways out when one cannot be opened."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QMenu

from cronloupe_core.base.profile import Profile, Tls, address
from cronloupe_core.base.text import count, to_bytes
from cronloupe_core.base.trust import InsecureConnection, UnknownHostKey
from cronloupe_core.fleet.importing.draft import Import, SiteDraft, has_guessed_name, site_name
from cronloupe_core.fleet.importing.saving import Saved, SavedSites
from cronloupe_core.fleet.importing.url import WORDPRESS_USER
from cronloupe_core.model.companion.status import CompanionMissing
from cronloupe_core.store.files import save_file
from cronloupe_core.store.profiles import DamagedProfiles, ProfileStore, export_profiles
from cronloupe_gui.kit.dialogs import Question, show_error
from cronloupe_gui.kit.files import choose_file
from cronloupe_gui.kit.jobs import JobQueue
from cronloupe_gui.kit.messages import Offer
from cronloupe_gui.kit.theme import Tone
from cronloupe_gui.kit.widgets import caption, icon_button
from cronloupe_gui.shell.companion_dialog import CompanionDialog
from cronloupe_gui.shell.menus import add_item
from cronloupe_gui.shell.session import Session
from cronloupe_gui.shell.site_words import sites_named
from cronloupe_gui.shell.view import ALL_SITES
from cronloupe_gui.shell.window import MainWindow
from cronloupe_gui.sites.address_dialog import AddressDialog
from cronloupe_gui.sites.completing import Completer
from cronloupe_gui.sites.drops import DropTarget
from cronloupe_gui.sites.fields import COLOURS, ENVIRONMENTS
from cronloupe_gui.sites.import_dialog import ImportDialog, find_local_sites
from cronloupe_gui.sites.import_preview import ImportPreview
from cronloupe_gui.sites.passwords import PasswordNeeded, Passwords
from cronloupe_gui.sites.profile_dialog import ProfileDialog
from cronloupe_gui.sites.questions import ask_about_encryption, ask_about_host_key
from cronloupe_gui.sites.revoking import revoke_passwords

T = TypeVar("T")


class SiteManager(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._workspace = window, window.workspace
        self._passwords = Passwords(window, window.workspace)
        self._completer = Completer(window.workspace)
        self._workspace.secrets_for = self._passwords.secrets_for
        self._workspace.load_failed.connect(self._show_error)
        self._workspace.selection_changed.connect(self._enable)
        self._workspace.listed.connect(self._enable)
        self._workspace.listed.connect(self._look_for_local_sites)
        window.context.remedies.append(self._remedies)
        window.offer_first_steps(Offer("Add Sites…", self.import_))
        window.sidebar.tools.addWidget(add := icon_button("add", "Add sites", self.import_))
        window.setTabOrder(window.sidebar.search_box, add)
        DropTarget(window, lambda paths: self.import_().read_paths(paths), self._import_text)
        self._build_menus(window.menus.file, window.menus.site)
        self._enable()

    def add(self, draft: SiteDraft | None = None) -> None:
        draft = draft or SiteDraft(Profile(""))
        ProfileDialog(self._window, self._workspace, draft, self._saved).open()

    def edit(self, session: Session) -> ProfileDialog:
        draft, known = SiteDraft(session.profile), self._passwords.typed(session.profile)
        dialog = ProfileDialog(self._window, self._workspace, draft, self._saved, known=known)
        dialog.open()
        return dialog

    def import_(self) -> ImportDialog:
        dialog = ImportDialog(self._window, self._preview, self.add)
        dialog.open()
        return dialog

    def _add_by_address(self, drafts: Sequence[SiteDraft]) -> None:
        """One after another, since each site has to be approved in the browser."""
        if not drafts:
            return
        draft, *rest = drafts
        if draft.profile.name == site_name(draft.profile.url):  # The site's title is better.
            draft = replace(draft, profile=replace(draft.profile, name=""))
        dialog = AddressDialog(self._window, self._workspace, self._saved, draft)
        go_on = Offer("Go On", partial(self._add_by_address, rest))
        dialog.accepted.connect(go_on.take)
        if rest:
            text = f"{count(len(rest), 'more site')} to add."
            dialog.rejected.connect(lambda: self._window.context.toast.say(text, go_on, Tone.INFO))
        dialog.open()
        dialog.go()

    def _look_for_local_sites(self) -> None:
        if self._workspace.loaded and not self._workspace.sessions:
            JobQueue().submit(self, find_local_sites, self._offer_local_sites)

    def _offer_local_sites(self, found: Import) -> None:
        text = f"Add {count(len(found.drafts), 'Site')} from This Computer…"
        local = [Offer(text, lambda: self.import_().find_local_sites())] if found.drafts else []
        self._window.offer_first_steps(Offer("Add Sites…", self.import_), *local)

    def _build_menus(self, file: QMenu, site: QMenu) -> None:
        first = file.actions()[0]
        self._export_item = add_item(file, "Export Sites…", self._export)
        add = add_item(file, "Add Sites…", self.import_, "Ctrl+O", "Ctrl+Shift+N")
        file.insertActions(first, [add, self._export_item])
        self._network_item = add_item(site, "Select the Whole Network", self._select_network)
        site.addSeparator()
        self._for_one: list[QAction] = [
            add_item(site, "Edit Site…", lambda: self.edit(self._chosen()[0]), "Ctrl+Shift+E"),
            add_item(site, "Duplicate Site", self._duplicate),
        ]
        self._groups = site.addMenu("Group")
        self._groups.aboutToShow.connect(self._list_groups)
        self._for_any = [self._groups.menuAction()]
        for field, choices in (("colour", COLOURS), ("environment", ENVIRONMENTS)):
            menu = site.addMenu(field.capitalize())
            for value, label in choices.items():
                add_item(menu, label, partial(self._set, field, value))
            self._for_any.append(menu.menuAction())
        site.addSeparator()
        self._for_any.append(add_item(site, "Remove Site…", self._remove))

    def _chosen(self) -> list[Session]:
        """A site of a network has no profile of its own, so it is never edited or removed."""
        return [s for s in self._workspace.selected if not s.network and not s.profile.demo]

    def _enable(self) -> None:
        chosen = self._chosen()
        for item in (*self._for_one, *self._for_any):
            item.setEnabled(len(chosen) == 1 if item in self._for_one else bool(chosen))
        self._export_item.setEnabled(bool(self._workspace.saved))
        self._network_item.setVisible(any(s.network or s.members for s in self._workspace.selected))

    def _list_groups(self) -> None:
        self._groups.clear()
        groups = {session.profile.group for session in self._workspace.saved} | {""}
        for group in sorted(groups, key=str.casefold):
            add_item(self._groups, caption(group) or "None", partial(self._set, "group", group))

    def _select_network(self) -> None:
        roots = dict.fromkeys(session.network or session for session in self._workspace.selected)
        self._workspace.select([each for root in roots for each in (root, *root.members)])

    def _import_text(self, text: str) -> None:
        self.import_().text.setPlainText(text)

    def _preview(self, found: Import) -> None:
        addresses = [draft for draft in found.drafts if WORDPRESS_USER in draft.missing]
        others = tuple(draft for draft in found.drafts if WORDPRESS_USER not in draft.missing)
        go_on = partial(self._add_by_address, addresses)
        if others and (len(found.drafts) > 1 or found.problems):
            found = replace(found, drafts=others)
            preview = ImportPreview(self._window, self._workspace, found, self._imported)
            preview.accepted.connect(go_on)
            preview.open()
        elif found.problems:
            offer = Offer(f"Add {count(len(addresses), 'Site')}", go_on)
            Question(
                self._window, "Some lines were left out", lines=found.problems, offer=offer
            ).open()
        elif addresses or others[0].profile.wordpress_user:
            self._add_by_address(found.drafts)
        else:
            self._add_one(others[0], found)

    def _add_one(self, draft: SiteDraft, found: Import) -> None:
        profile = draft.profile
        name = "" if has_guessed_name(profile) else self._workspace.free_name(profile.name)
        notes = (*draft.notes, *found.notes)
        if saved := SavedSites(each.profile for each in self._workspace.saved).name_of(profile):
            notes = (f"Already saved as '{saved}'.", *notes)
        self.add(replace(draft, profile=replace(profile, name=name), notes=notes))

    def _imported(self, saved: Saved) -> None:
        self._completer.expect(draft.profile for draft in saved.drafts)
        self._saved(saved, False)
        self._window.context.toast.say(f"Added {count(len(saved.drafts), 'site')}")
        self._window.open_view(ALL_SITES)

    def _saved(self, saved: Saved, then_open: bool) -> None:
        for draft in saved.drafts:
            self._passwords.hold(draft.profile, draft.secrets)
            session = self._workspace.find(draft.profile.id)
            if session and session.profile == draft.profile:  # Only a password may be new.
                self._workspace.reconnect(session)
        self._workspace.load_saved(
            lambda: self._open(saved.drafts[0].profile) if then_open else None
        )
        if saved.keyring_problem:
            text = f"{saved.keyring_problem} What you entered is used until you quit."
            Question(self._window, "Saved, but without passwords", text).open()

    def _open(self, profile: Profile) -> None:
        if session := self._workspace.find(profile.id):
            self._workspace.select([session])

    def _change(
        self, work: Callable[[ProfileStore], T], then: Callable[[T], object] = lambda _: None
    ) -> None:
        def done(result: T) -> None:
            self._workspace.load_saved(lambda: then(result))

        self._workspace.store_jobs.submit(
            self, lambda _: work(ProfileStore()), done, self._show_error
        )

    def _set(self, field: str, value: str) -> None:
        ids = [session.profile.id for session in self._chosen()]
        typed = type(getattr(Profile(""), field))(value)
        self._change(lambda store: [store.update(each, **{field: typed}) for each in ids])

    def _duplicate(self) -> None:
        profile = self._chosen()[0].profile

        def edit(copy: Profile) -> None:
            self._passwords.hold(copy, self._passwords.typed(profile))
            if session := self._workspace.find(copy.id):
                self.edit(session)

        self._change(lambda store: store.duplicate(profile), edit)

    def _remove(self) -> None:
        sessions = self._chosen()
        profiles, named = [session.profile for session in sessions], sites_named(sessions)

        def done(are_clean: Sequence[bool]) -> None:
            kept = ". The keyring is out of reach, so it keeps any passwords"
            self._window.context.toast.say(f"Removed {named}{'' if all(are_clean) else kept}")

        def remove() -> None:
            self._change(lambda store: [store.remove(profile) for profile in profiles], done)

        def revoke_and_remove() -> None:
            if revoke.isChecked():
                revoke_passwords(self._window, logins, self._passwords.secrets_for, remove)
            else:
                remove()

        logins = [profile for profile in profiles if profile.wordpress_user]
        revoke = QCheckBox(f"Also revoke the application password{'s' * (len(logins) > 1)}")
        effect = "" if logins else " Nothing changes in WordPress."
        question = Question(
            self._window,
            f"Remove {named} from Cronloupe?",
            f"The profile and its passwords are forgotten.{effect}",
            offer=Offer("Remove", revoke_and_remove),
            lines=[session.name for session in sessions if len(sessions) > 1],
        )
        question.content.addWidget(revoke)
        # A duplicate of the profile has the same password.
        others = {address(s.profile) for s in self._workspace.saved if s not in sessions}
        revoke.setChecked(bool(logins) and others.isdisjoint(map(address, logins)))
        revoke.setVisible(bool(logins))
        question.open()

    def _export(self) -> None:
        chosen = self._chosen()
        profiles = [s.profile for s in (chosen if len(chosen) > 1 else self._workspace.saved)]
        what = count(len(profiles), "site")

        def save(path: Path) -> None:
            self._workspace.store_jobs.submit(
                self,
                lambda _: save_file(path, to_bytes(export_profiles(profiles))),
                lambda _: self._window.context.toast.say(f"Exported {what}, without passwords"),
                self._show_error,
            )

        choose_file(self._window, f"Export {what}", ["JSON (*.json)"], save, "sites.json")

    def _remedies(self, session: Session) -> list[Offer]:
        error, root = session.error, session.network or session
        window, profile = self._window, root.profile
        if profile.demo:
            return []
        edit = Offer("Edit Site…", lambda: self.edit(root))
        if isinstance(error, PasswordNeeded):
            retry = partial(self._workspace.reconnect, root)
            ask = partial(self._passwords.ask, profile, error, retry)
            return [Offer("Enter Password…", ask), edit]
        if isinstance(error, CompanionMissing):
            dialog = partial(CompanionDialog, window, window.context.writes, [root])
            return [Offer("Companion…", lambda: dialog().open()), edit]
        if isinstance(error, UnknownHostKey):
            check = partial(ask_about_host_key, window, error, self._retry_unknown_hosts)
            return [Offer("Check the Server's Key…", check), edit]
        if isinstance(error, InsecureConnection):
            return [Offer("Choose How to Connect…", lambda: self._choose_tls(root, error)), edit]
        return [edit]

    def _choose_tls(self, session: Session, error: InsecureConnection) -> None:
        def chosen(tls: Tls) -> None:
            self._change(lambda store: store.update(session.saved_id, tls=tls))

        ask_about_encryption(
            self._window, error, session.profile, chosen, lambda: self.edit(session).show_ssh()
        )

    def _retry_unknown_hosts(self) -> None:
        for session in self._workspace.saved:
            if isinstance(session.error, UnknownHostKey):
                session.refresh()

    def _show_error(self, error: Exception) -> None:
        if not isinstance(error, DamagedProfiles):
            show_error(self._window, error)
            return

        def tell(kept: Path) -> None:
            Question(self._window, "The damaged file was kept", str(kept), tone=Tone.INFO).open()

        offer = Offer(
            "Keep It Aside and Start Afresh", lambda: self._change(ProfileStore.set_aside, tell)
        )
        Question(self._window, error.title, str(error), offer=offer).open()
