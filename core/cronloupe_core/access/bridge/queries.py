"""Questions for the site's PHP. None of them writes to the database."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from cronloupe_core.access.bridge.cache import BridgeCache
from cronloupe_core.access.bridge.script import (
    Bridge,
    BridgeFailure,
    Conversation,
    Load,
    TransientsWanted,
)
from cronloupe_core.access.caches.cache import CacheOutOfReach
from cronloupe_core.base.progress import Progress
from cronloupe_core.model.site_code import SiteCode, site_code_of

SPAWN_SECONDS = 10


@dataclass(frozen=True)
class SpawnReply:
    """What the server got when it requested its own wp-cron.php."""

    status: int | None  # None: no reply, and `error` says why.
    error: str
    location: str = ""  # Where a redirect points. WordPress does not follow it.
    is_page: bool = False  # HTML came back, which wp-cron.php never sends.
    cause: str = ""  # Of `error`, where the sender knows it.


def inspect(bridge: Bridge, hooks: Iterable[str], progress: Progress | None = None) -> SiteCode:
    return site_code_of(_look(bridge, "inspect", sorted(set(hooks)), progress))


def _look(bridge: Bridge, command: str, data: object, progress: Progress | None) -> Any:
    """Behind an object cache this takes two loads: the first shows which transients are read."""
    try:
        return bridge.call(command, data, Load.READ_ONLY, progress, Conversation(transients=None))
    except TransientsWanted as wanted:
        talk = Conversation()
        with suppress(CacheOutOfReach, BridgeFailure):
            values = BridgeCache(bridge).get(wanted.items)
            talk.transients = {":".join(item): value for item, value in values.items()}
        return bridge.call(command, data, Load.READ_ONLY, progress, talk)


def heard_in_admin(bridge: Bridge, hooks: Sequence[str]) -> list[str]:
    return list(bridge.call("admin_hooks", hooks, Load.READ_ONLY))


def spawn_test(
    bridge: Bridge, progress: Progress | None = None, only_load: bool = False
) -> SpawnReply:
    """The server requests its own wp-cron.php, or with `only_load` wp-load.php. No job runs."""
    return SpawnReply(**bridge.call("spawn", only_load, Load.READ_ONLY, progress))


def sign(bridge: Bridge, texts: Sequence[str]) -> list[str]:
    """`wp_hash` of each text."""
    return list(bridge.call("sign", list(texts), Load.READ_ONLY))


def verify(bridge: Bridge, pairs: Sequence[tuple[str, str]]) -> list[bool]:
    """Whether each pair is a text and its `wp_hash`."""
    return list(bridge.call("verify", list(pairs), Load.READ_ONLY))
