"""The hooks whose plugin listens to them in wp-admin, but not during cron."""

from contextlib import suppress
from dataclasses import replace

from cronloupe_core.access.bridge.queries import heard_in_admin
from cronloupe_core.access.bridge.script import BridgeFailure
from cronloupe_core.base.errors import NotThisWay, StoreFailure
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.operations.health.sources.source import FactSource
from cronloupe_core.store.notes import SiteNotes

_NOTE = "heard in admin"
# Asking costs one more load of the site, and most answers are that a feature is switched off.
_CALM_SECONDS, _TROUBLED_SECONDS = 86400, 60
_MOST_HOOKS = 200


class AdminHookSource(FactSource):
    subject = "Callbacks that only wp-admin has"
    _known: tuple[float, list[str], list[str]] = 0, [], []  # When, what was asked, and the answer.

    def gather(self, facts: Facts) -> Facts:
        bridge, code = self._reader.access.bridge, facts.snapshot.code
        if not (bridge and code and facts.snapshot.has_bridge):
            return facts
        unheard = (hook for hook in facts.row.by_hook.keys() - code.hooked if hook.isprintable())
        hooks = sorted(hook for hook in unheard if not facts.is_core(hook))[:_MOST_HOOKS]
        notes = SiteNotes(self._reader.journal.site)
        asked_at, asked, heard = notes.get(_NOTE, self._known)
        is_old = abs(facts.now - asked_at) > (_TROUBLED_SECONDS if heard else _CALM_SECONDS)
        if hooks and (is_old or not set(hooks) <= set(asked)):
            heard = []
            with suppress(BridgeFailure, NotThisWay):  # The job then keeps its notice.
                heard = heard_in_admin(bridge, hooks)
            self._known = facts.now, hooks, heard
            with suppress(StoreFailure):
                notes.set(_NOTE, self._known)
        return replace(facts, heard_only_in_admin=[hook for hook in heard if hook in hooks])
