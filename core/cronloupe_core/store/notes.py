"""Small facts learnt about a site, kept from one run of the program to the next."""

import json
from contextlib import suppress
from typing import Any

from cronloupe_core.base.errors import StoreFailure
from cronloupe_core.store.history_file import history_file

SPAWN_NOTE = "spawn test"  # When it was last made from the server, and whether it passed.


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
