"""The one rule for which plugin a hook belongs to."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from cronloupe_core.base.text import printable
from cronloupe_core.model.cron.core_hooks import CORE_HOOKS
from cronloupe_core.model.known_plugins import KNOWN_PLUGINS, LIBRARIES
from cronloupe_core.model.plugin_records import PluginRecords
from cronloupe_core.model.site_code import SiteCode

_WORDS = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z0-9]+(?![a-z])")
_EDITIONS = ("pro", "premium", "lite", "free", "plugin")
# Alone, these begin the hooks of many unrelated plugins.
_COMMON = (
    "wp wordpress the all my easy simple advanced custom better auto site post posts user users "
    "admin cron daily hourly weekly update delete send sync check clean cleanup import export "
    "email mail backup cache action woocommerce wc woo"
)
_COMMON_WORDS = frozenset(_COMMON.split())
_MOST_WORDS = 8
_PAUSER = "crontrol\\pauser()"  # WP Crontrol hooks this to every hook that it pauses.


class PluginState(StrEnum):
    ACTIVE = "active"
    INACTIVE = "not active"  # Switched off, or gone: nothing shows that it was removed.
    REMOVED = "removed"


@dataclass(frozen=True)
class Owner:
    name: str  # Printable. Also "WordPress", or a theme's name with "(theme)".
    is_guess: bool = False  # From the hook's name, and not from a callback's file.
    state: PluginState = PluginState.ACTIVE
    folder: str = ""

    @property
    def label(self) -> str:
        """As in "WooCommerce", "WooCommerce (guess)" or "Jetpack (guess, removed)"."""
        if not self.is_guess:
            return self.name
        state = "" if self.state is PluginState.ACTIVE else f", {self.state}"
        return f"{self.name} (guess{state})"

    def is_called(self, name: str) -> bool:
        """By its name, its label or its folder, in any letter case."""
        return name.casefold() in map(str.casefold, (self.name, self.label, self.folder))


WORDPRESS = Owner("WordPress")


class Owners:
    def __init__(
        self, active: Collection[str], code: SiteCode | None, records: PluginRecords
    ) -> None:
        self._active = {name.removesuffix(".php") for name in active}
        self._code, self._records = code, records
        self._found: dict[str, Owner | None] = {}

    def of(self, hook: str) -> Owner | None:
        if hook not in self._found:
            self._found[hook] = self._find(hook)
        return self._found[hook]

    def label(self, hook: str) -> str:
        """Empty where there is no sign of an owner."""
        owner = self.of(hook)
        return owner.label if owner else ""

    def short_label(self, hook: str) -> str:
        """For a narrow column, where a mark at the end would be cut off."""
        owner = self.of(hook)
        return "≈ " * owner.is_guess + owner.name if owner else ""

    def _find(self, hook: str) -> Owner | None:
        if hook in CORE_HOOKS:
            return WORDPRESS
        guess = self._guess(hook)
        callbacks = self._code.callbacks_of(hook) if self._code else None
        names = [printable(c.owner) for c in callbacks or () if c.name.lower() != _PAUSER]
        if plugins := [name for name in names if name not in ("", "PHP", WORDPRESS.name)]:
            # Other plugins may listen in on the hook of the one that it is named after.
            name = guess.name if guess and guess.name in plugins else plugins[0]
            headers = (self._code.plugins if self._code else None) or {}
            return Owner(name, folder=next((f for f in self._active if headers.get(f) == name), ""))
        is_heard = self._code and hook in self._code.hooked and hook not in self._code.unjudged
        if is_heard and guess and guess.state is not PluginState.ACTIVE:
            return None
        return guess

    def _guess(self, hook: str) -> Owner | None:
        """The plugin with the longest claim on the start of the hook's name."""
        words = _words(hook)[:_MOST_WORDS]
        for length in range(len(words), 0, -1):
            if owner := self._by_prefix.get("".join(words[:length])):
                return owner
        return None

    @cached_property
    def _by_prefix(self) -> dict[str, Owner]:
        """Of two plugins with one prefix the later wins, so the likelier come last."""
        headers = self._code.plugins if self._code else None
        known = {*self._records.remembered, *(headers or ()), *(self._records.installed or ())}
        claims: dict[str, Owner] = {}
        for folder in (*sorted(KNOWN_PLUGINS.keys() - known), *sorted(known - self._active)):
            claims |= dict.fromkeys(_prefixes(folder), self._owner(folder))
        active = sorted(self._active, key=lambda folder: (-len(folder), folder))
        for folder in active:
            for prefix in _loose_prefixes(folder):
                other = claims.get(prefix)
                # A hook that an active plugin may own is never called left over.
                if other and other.state is PluginState.REMOVED:
                    claims[prefix] = replace(other, state=PluginState.INACTIVE)
                elif not other or other.state is PluginState.ACTIVE:
                    claims[prefix] = self._owner(folder)
        for folder in active:
            claims |= dict.fromkeys(_prefixes(folder), self._owner(folder))
        for folder, (name, *prefixes) in LIBRARIES.items():
            if folder not in self._active:  # Any active plugin may bring the library along.
                claims |= {"".join(_words(each)): Owner(name, is_guess=True) for each in prefixes}
        return claims

    def _owner(self, folder: str) -> Owner:
        headers = self._code.plugins if self._code else None
        name = (headers or {}).get(folder) or KNOWN_PLUGINS.get(folder, (folder,))[0]
        if folder in self._active:
            state = PluginState.ACTIVE
        elif headers is not None:
            state = PluginState.INACTIVE if folder in headers else PluginState.REMOVED
        else:
            # Without the files, only a plugin that the site once had can be known to be gone.
            installed = self._records.installed
            is_gone = installed is not None and folder in self._records.remembered - installed
            state = PluginState.REMOVED if is_gone else PluginState.INACTIVE
        return Owner(printable(name), True, state, folder)


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name[:200])]


def _prefixes(folder: str) -> Iterator[str]:
    """Without their separators, since acme-mailer's hooks may begin with acmemailer_."""
    words = _words(folder)
    if len(words) > 1 and words[-1] in _EDITIONS:
        words.pop()
    plain = "-".join(words)
    known = KNOWN_PLUGINS.get(folder) or KNOWN_PLUGINS.get(plain)
    if known or plain not in _COMMON_WORDS:
        yield "".join(words)
    if known:
        yield from ("".join(_words(prefix)) for prefix in known[1:])
    elif len(words) > 2 and words[0] in ("wp", "wordpress"):
        yield "".join(words[1:])


def _loose_prefixes(folder: str) -> Iterator[str]:
    """Its first telling word, and its initials."""
    words = _words(folder)
    first = next((word for word in words[:2] if word not in ("wp", "wordpress", "the")), "")
    if len(first) > 2 and first not in _COMMON_WORDS:
        yield first
    if len(words) > 2:
        yield "".join(word[0] for word in words)
