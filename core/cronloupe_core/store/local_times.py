"""The local times that the operator gave to a site's events."""

from contextlib import suppress
from dataclasses import astuple
from zoneinfo import ZoneInfo

from cronloupe_core.model.cron.local_time import LocalTime
from cronloupe_core.store.notes import SiteNotes

_NOTE = "local times"
# Earlier ones are kept, since an undo brings an event back to one of them.
_MOST = 200


def local_times(site: str) -> list[LocalTime]:
    found = []
    for fields in SiteNotes(site).get(_NOTE, []):
        with suppress(TypeError, KeyError, ValueError):
            ZoneInfo((each := LocalTime(*fields)).zone)
            found.append(each)
    return found


def note_local_time(site: str, asked: LocalTime) -> None:
    SiteNotes(site).set(_NOTE, [*map(astuple, [asked, *local_times(site)][:_MOST])])


def forget_local_times(site: str, hook: str, sig: str) -> None:
    known = local_times(site)
    if (kept := [each for each in known if (each.hook, each.sig) != (hook, sig)]) != known:
        SiteNotes(site).set(_NOTE, [*map(astuple, kept)])
