"""Small facts learnt about a site, kept from one run of the program to the next."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from cronloupe_core.base.errors import StoreFailure
from cronloupe_core.base.profile import Profile
from cronloupe_core.store.history_file import history_file


def database_location(profile: Profile) -> str:
    """The same for every profile, URL and folder that leads to a database the same way."""
    if profile.sqlite_file:
        return Path(profile.sqlite_file).expanduser().resolve().as_uri()
    host = "localhost" if profile.host in ("127.0.0.1", "::1") else profile.host.lower()
    server = profile.socket or f"{host}:{profile.port}"
    via = f"{profile.ssh.host}>" if profile.ssh else ""
    return f"{via}{server}/{profile.database}"


class SiteNotes:
    def __init__(self, site: str) -> None:
        self._site = site

    def get(self, name: str, default: Any) -> Any:
        with suppress(StoreFailure), history_file() as file:
            query = "SELECT value FROM notes WHERE site = ? AND name = ?"
            if row := file.execute(query, (self._site, name)).fetchone():
                return json.loads(row[0])
        return default

    def set(self, name: str, value: object) -> None:
        with history_file() as file:
            file.execute(
                "REPLACE INTO notes VALUES (?, ?, ?)", (self._site, name, json.dumps(value))
            )
