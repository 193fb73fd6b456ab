"""Whether a site is silenced, by the options as last read. It asks the site nothing."""

from cronloupe_core.base.errors import Refused
from cronloupe_core.model.companion.silence import Silence, place_of, silence_of
from cronloupe_core.reading.reader import SiteReader


def site_place(reader: SiteReader) -> str:
    install, profile = reader.access.install, reader.access.profile
    database = "" if profile.sqlite_file else install.database or profile.database
    return place_of(database, install.prefix)


def read_silence(reader: SiteReader) -> Silence | None:
    return silence_of(reader.settings, site_place(reader))


def check_not_silenced(reader: SiteReader) -> None:
    if (silence := read_silence(reader)) and silence.is_on:
        raise Refused(
            "The site is silenced, so nothing runs on it. Lift the silence first, in the Site menu"
            " or with 'silence off'."
        )
