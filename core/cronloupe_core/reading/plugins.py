"""Finds out which plugin owns each hook. The database is asked only about hooks that need it."""

from collections.abc import Iterable, Sequence
from functools import partial

from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.base.together import together
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.options import OptionRow
from cronloupe_core.model.owners import Owners, PluginState
from cronloupe_core.model.plugin_records import (
    RECORD_OPTIONS,
    UPDATE_CHECK,
    PluginRecords,
    installed_at_update_check,
    plugins_named_in,
)
from cronloupe_core.model.settings import Settings
from cronloupe_core.model.site_code import SiteCode


class OwnerReader:
    def __init__(self, access: SiteAccess) -> None:
        self._access = access
        self._records = PluginRecords()
        self._records_basis: object = None
        self._named: tuple[object, PluginRecords] = None, self._records
        self._basis: object = None
        self._owners = Owners((), None, self._records)
        self._hooks: set[str] = set()
        self._events: Sequence[Event] = ()
        self._event_hooks: set[str] = set()

    def current(self, settings: Settings, code: SiteCode | None) -> Owners:
        """Asks the site nothing. The same object for as long as its answers are the same."""
        if (basis := (settings.plugins, code, self._records)) != self._basis:
            self._basis, self._owners = basis, Owners(*basis)
        return self._owners

    def refresh_for(
        self, events: Sequence[Event], settings: Settings, code: SiteCode | None
    ) -> None:
        if events is not self._events:
            self._events, self._event_hooks = events, {event.hook for event in events}
        self.refresh(self._event_hooks, settings, code)

    def refresh(self, hooks: Iterable[str], settings: Settings, code: SiteCode | None) -> None:
        """The records change when a plugin is switched or deleted, which these options show."""
        owners = self.current(settings, code)
        unclear = {h for h in hooks if not (owner := owners.of(h)) or owner.is_guess}
        basis = (settings.plugins, settings.rows.get(UPDATE_CHECK), code is None)
        if not unclear or (basis == self._records_basis and unclear <= self._hooks):
            return
        self._hooks |= unclear
        self._records = self.named(settings)
        guesses = map(self.current(settings, code).of, self._hooks)
        former = {g.folder for g in guesses if g and g.state is not PluginState.ACTIVE}
        has_list = code is not None and code.plugins is not None
        if not has_list and former & self._records.remembered:  # This row can be very large.
            check = next(reversed(self._read(UPDATE_CHECK)), None)
            self._records = PluginRecords(
                self._records.remembered, installed_at_update_check(check)
            )
        self._records_basis = basis

    def named(self, settings: Settings) -> PluginRecords:
        """The plugins that WordPress's own options still name."""
        if (basis := (settings.plugins, settings.rows.get(UPDATE_CHECK))) != self._named[0]:
            self._named = basis, PluginRecords(plugins_named_in(self._read(*RECORD_OPTIONS)))
        return self._named[1]

    def _read(self, *names: str) -> list[OptionRow]:
        store = self._access.options
        reads = (partial(store.read, *names, kind=kind) for kind in store.install.option_tables)
        return [row for rows in together(*reads) for row in rows.values()]
