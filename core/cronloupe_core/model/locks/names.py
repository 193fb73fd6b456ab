"""What a name says about a row that the catalogue does not know."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Beside "lock", these make it a setting or a record of one.
SETTING_WORDS = frozenset(
    re.findall(
        r"\w+",
        """count dir directory disable disabled duration enable enabled expiration expires expiry
        folder history icon interval length lifetime limit log logs message minutes mode option
        options path screen seconds setting settings text time timeout title ttl type url
        version""",
    )
)
CREDENTIAL_WORDS = frozenset(
    re.findall(
        r"\w+",
        """access account api auth bearer code credential credentials grant jwt key licence license
        login oauth passcode password pin secret session token tokens""",
    )
)


@lru_cache(maxsize=512)
def _words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name))


def mentions_lock(name: str) -> bool:
    """What a search for locks finds by name alone. Blocks are everywhere in WordPress."""
    return "lock" in name.replace("block", "")


def has_lock_word(name: str) -> bool:
    """True for "import_lock" and "importLock"; false for "clockify" and "unlock_grant"."""
    return "lock" in _words(name)


def is_named_as_credential(name: str) -> bool:
    """True for "smart_lock_oauth"; false for "oauth_refresh_lock"."""
    return not CREDENTIAL_WORDS.isdisjoint(_words(name)[-1:])


def is_named_as_lock(name: str) -> bool:
    """True for "import_lock" and "lock_import"; false for "import_lock_timeout"."""
    words = _words(name)
    if "lock" not in words:
        return False
    at = words.index("lock")
    return words[at - 1] != "last" and SETTING_WORDS.isdisjoint([*words[at : at + 2], words[-1]])
