"""What was seen of a site: its events at the last look, those that vanished, and when we looked."""

import hashlib
import json
import zlib
from collections.abc import Sequence
from itertools import pairwise

from cronloupe_core.model.cron.edits import described
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.history.observation import GAP_SECONDS, Gap, Observation, Vanished
from cronloupe_core.store.history_file import history_file
from cronloupe_core.store.journal_content import event_from_json, event_to_json


class ObservationLog:
    def __init__(self, site: str) -> None:
        self._site = site

    def last(self) -> Observation | None:
        with history_file() as file:
            query = "SELECT time, events FROM sightings WHERE site = ?"
            row = file.execute(query, (self._site,)).fetchone()
        return Observation(row[0], _unpack(row[1])) if row else None

    def note_look(self, time: float, events: Sequence[Event] | None) -> None:
        """`events` is None where they are as last noted."""
        values = {"site": self._site, "time": time, "gap": GAP_SECONDS}
        with history_file() as file:
            if events is None:
                file.execute("UPDATE sightings SET time = :time WHERE site = :site", values)
            else:
                row = (self._site, time, _pack(events))
                file.execute("REPLACE INTO sightings VALUES (?, ?, ?)", row)
            extended = file.execute(
                "UPDATE watches SET time = max(time, :time)"
                " WHERE site = :site AND time >= :time - :gap",
                values,
            )
            if not extended.rowcount:
                file.execute("INSERT INTO watches VALUES (:site, :time, :time)", values)

    def watches(self) -> list[tuple[float, float]]:
        """From when to when the site was looked at without a gap. Newest first."""
        with history_file() as file:
            query = "SELECT since, time FROM watches WHERE site = ? ORDER BY time DESC"
            return [(row[0], row[1]) for row in file.execute(query, (self._site,))]

    def gaps(self) -> list[Gap]:
        """Newest first."""
        return [Gap(earlier[1], later[0]) for later, earlier in pairwise(self.watches())]

    def add_vanished(self, since: float, time: float, events: Sequence[Event]) -> None:
        """The app and a command may both see the same ones go."""
        packed = _pack(events)
        row = (since, time, described(events), hashlib.sha256(packed).hexdigest(), packed)
        with history_file() as file:
            file.execute(
                "REPLACE INTO vanished VALUES (NULL, ?, ?, ?, ?, ?, ?)", (self._site, *row)
            )

    def vanished(self) -> list[Vanished]:
        """Newest first."""
        with history_file() as file:
            query = "SELECT id, since, time, summary FROM vanished WHERE site = ? ORDER BY id DESC"
            return [Vanished(*row) for row in file.execute(query, (self._site,))]

    def events_of(self, vanished: Vanished) -> list[Event]:
        with history_file() as file:
            query = "SELECT events FROM vanished WHERE id = ?"
            row = file.execute(query, (vanished.id,)).fetchone()
        return _unpack(row[0]) if row else []


def _pack(events: Sequence[Event]) -> bytes:
    return zlib.compress(json.dumps([*map(event_to_json, events)]).encode(), 1)


def _unpack(data: bytes) -> list[Event]:
    return [*map(event_from_json, json.loads(zlib.decompress(data)))]
