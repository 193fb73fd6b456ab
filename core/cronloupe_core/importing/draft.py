"""A site as far as a source describes it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from cronloupe_core.errors import InvalidInput
from cronloupe_core.profile import Profile, Secret, TlsMode


@dataclass(frozen=True)
class Draft:
    profile: Profile
    secrets: Mapping[Secret, str] = field(default_factory=dict, repr=False)
    missing: tuple[str, ...] = ()  # What to ask for, by the source's own names: "DB_PASSWORD".
    notes: tuple[str, ...] = ()  # Sentences that the user should read before saving.


_TLS_MODES = {
    TlsMode.AUTO: ("", "auto", "preferred", "prefer"),
    TlsMode.VERIFY: (
        *("verify", "verifyca", "verifyidentity", "verifyfull"),
        *("required", "require", "on", "true", "yes", "1"),
    ),
    TlsMode.PINNED: ("pinned",),
    TlsMode.OFF: ("off", "disabled", "disable", "none", "false", "no", "0"),
}


def squeezed(name: str) -> str:
    """A name without its letter case and punctuation, so that spellings compare equal."""
    return re.sub(r"[\W_]+", "", name).lower()


def tls_mode(word: str) -> TlsMode:
    for mode, words in _TLS_MODES.items():
        if squeezed(word) in words:
            return mode
    raise InvalidInput("TLS can be auto, verify, pinned or off.")
