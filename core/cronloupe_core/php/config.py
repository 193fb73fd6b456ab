"""What a wp-config.php says, found without running it."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.text import to_bytes, to_text
from cronloupe_core.php.source import state
from cronloupe_core.php.source.state import CONSTANT, Machine
from cronloupe_core.php.source.value import Unknown, Value, settled, text, truth

PREFIX = state.PREFIX
NOWHERE = "/(unknown folder)"


@dataclass(frozen=True)
class WpConfig:
    """Constants by name, and the table prefix under `PREFIX`."""

    values: Mapping[str, Value] = field(repr=False)
    unread: Unknown | None = None  # Code that could define what is absent here.
    syntax_error: str = ""  # Where reading stopped: "line 3 of wp-config.php".

    def text(self, name: str) -> str | None:
        """None where it is not defined, or not known."""
        value = text(self.values[name]) if name in self.values else None
        return to_text(value) if isinstance(value, bytes) else None

    def flag(self, name: str) -> bool | None:
        """As PHP would test it, such as DISABLE_WP_CRON or MULTISITE. None where not known."""
        held = truth(self.values.get(name, self.unread))
        return None if isinstance(held, Unknown) else held

    def depends_on(self, name: str) -> str | None:
        """Why the value is not known."""
        value = text(self.values.get(name, self.unread))
        return value.why if isinstance(value, Unknown) else None


@dataclass(frozen=True)
class DbHost:
    host: str
    port: int | None
    socket: str


def read_config(
    source: bytes,
    path: str = f"{NOWHERE}/wp-config.php",
    machine: Machine | None = None,
    wordpress_folder: str = "",
) -> WpConfig:
    """Without a machine, included files and the environment are out of sight."""
    from cronloupe_core.php.source.script import Script

    source = source.removeprefix(codecs.BOM_UTF8)
    if not re.search(rb"<\?php|^\s*<\?", source, re.IGNORECASE):
        source = b"<?php " + source
    folder = to_bytes(wordpress_folder or path.rpartition("/")[0]) + b"/"

    def follow(unseen_is_unset: bool) -> Script:
        script = Script(machine, unseen_is_unset)
        script.state.define("ABSPATH", folder)
        script.load(source, path)
        return script

    try:
        script = follow(unseen_is_unset=True)
        # Only a database setting among the variables shows that they are the web server's too.
        if script.missed_variable and not script.saw_database_variable:
            script = follow(unseen_is_unset=False)
    except RecursionError:
        raise InvalidInput(
            "This PHP is nested too deeply to read. Enter the settings by hand."
        ) from None
    end = script.state
    values = {
        name.removeprefix(CONSTANT): settled(value)
        for name, value in end.names.items()
        if name.startswith(CONSTANT)
    }
    if f"0{PREFIX}" in end.names:
        values[PREFIX] = settled(end.names[f"0{PREFIX}"])
    unread = end.unread or (Unknown("what follows an exit") if end.ended else None)
    return WpConfig(values, unread, script.syntax_error)


def parse_db_host(value: str) -> DbHost:
    """DB_HOST as WordPress and PHP read it: host, host:port, [::1]:port or localhost:/socket."""
    place, colon, socket = value.strip().removeprefix("p:").partition(":/")
    if place.startswith("/"):
        return DbHost("localhost", None, place)
    ipv6 = place.count(":") > 1 and re.match(r"\[?([0-9a-fA-F:]+)(?:\]:([0-9]{1,9}))?", place)
    match = ipv6 or re.match(r"([^:/]*)(?::([0-9]{1,9}))?", place)
    assert match
    host = match[1] or "localhost"
    uses_socket = colon and host.lower() == "localhost"
    return DbHost(host, int(match[2] or 0) or None, f"/{socket}" if uses_socket else "")
