"""A site as far as a source describes it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.profile import Environment, Profile, Secret, TlsMode
from cronloupe_core.base.text import printable, squeezed


@dataclass(frozen=True)
class SiteDraft:
    profile: Profile
    secrets: Mapping[Secret, str] = field(default_factory=dict, repr=False)
    missing: tuple[str, ...] = ()  # What to ask for, by the source's own names: "DB_PASSWORD".
    notes: tuple[str, ...] = ()  # Sentences that the user should read before saving.


@dataclass(frozen=True)
class Import:
    drafts: tuple[SiteDraft, ...]
    problems: tuple[str, ...] = ()  # One sentence for each row or folder that gave no draft.
    notes: tuple[str, ...] = ()


YES = ("yes", "y", "true", "1", "x", "on", "ja", "oui", "wahr", "vrai")
NO = ("no", "n", "false", "0", "off", "nein", "non", "falsch", "faux")
_TLS_MODES = {
    TlsMode.AUTO: ("", "auto", "preferred", "prefer"),
    TlsMode.VERIFY: (
        *("verify", "verifyca", "verifyidentity", "verifyfull"),
        *("required", "require", "on", "true", "yes", "1"),
    ),
    TlsMode.PINNED: ("pinned",),
    TlsMode.OFF: ("off", "disabled", "disable", "none", "false", "no", "0"),
}
_ENVIRONMENTS = {
    Environment.NONE: ("", "none"),
    Environment.PRODUCTION: ("production", "prod", "live", "prd"),
    Environment.STAGING: ("staging", "stage", "stg", "test", "testing", "uat", "qa"),
    Environment.DEVELOPMENT: ("development", "dev", "local"),
}


def is_yes(word: str, name: str) -> bool:
    if word.lower() not in YES + NO:
        raise InvalidInput(f"Give {name} as yes or no.")
    return word.lower() in YES


def tls_mode(word: str) -> TlsMode:
    for mode, words in _TLS_MODES.items():
        if squeezed(word) in words:
            return mode
    raise InvalidInput("TLS can be auto, verify, pinned or off.")


def environment(word: str) -> Environment | None:
    return next((tag for tag, words in _ENVIRONMENTS.items() if squeezed(word) in words), None)


def site_name(url: str, *fallbacks: str) -> str:
    """The site's address without its scheme, or else the first fallback that says anything."""
    address = re.sub(r"^(\w+://)?([^/]*@)?", "", url).removeprefix("www.").rstrip("/")
    return printable(next(filter(None, (address, *fallbacks)), ""))
