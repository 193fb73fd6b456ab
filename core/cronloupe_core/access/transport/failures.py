"""Database and network errors in words that name the cause and the way out."""

import errno
import platform

from cronloupe_core.base.errors import (
    AccessDenied,
    CronloupeError,
    DamagedTable,
    NotWordPress,
    Refused,
    Unreachable,
)
from cronloupe_core.base.profile import Profile, address
from cronloupe_core.base.text import printable


class DuplicateRow(Refused):
    pass


class Contention(Refused):
    """A deadlock. The statement was rolled back, and may well work at once."""


_LOST = {0, 1053, 1152, 1156, 1158, 1159, 1160, 1161, 1317, 1927, 2003, 2006, 2013, 2014, 4031}
_READ_ONLY = {1036, 1290, 1792, 1836}
_DISK_FULL = {3, 1021, 1030, 1114}
DAMAGED_TABLE_CODES = {126, 127, 130, 144, 145, 1017, 1033, 1034, 1194, 1195, 1712, 1877, 1932}
_TOO_BIG = {1153, 1256, 1301, 2020}


def explain(error: BaseException | None, profile: Profile) -> CronloupeError:
    details = error.args if error else ()
    said = printable(str(details[-1]))[:300] if details else "no reason given"
    if profile.sqlite_file:
        return _sqlite(getattr(error, "sqlite_errorname", ""), said, profile)
    code = details[0] if details and isinstance(details[0], int) else 0
    user, database = printable(profile.user), printable(profile.database)
    if code in _LOST:
        return Unreachable(
            f"The connection to the database at {address(profile)} was lost, or it stopped "
            f"answering ({said or 'closed'}). Check the server and the network, then try again."
        )
    if code in (1044, 1049, 1046, 1102):
        return AccessDenied(
            f"There is no database '{database}' that user '{user}' may open ({said}). "
            "Compare the name with DB_NAME in wp-config.php."
        )
    if code in (1142, 1143, 1227):
        return AccessDenied(
            f"The database user '{user}' lacks a right that this needs ({said}). Reading takes "
            "SELECT; changing takes UPDATE, INSERT and DELETE too. Grant them, or use another user."
        )
    if code == 1146:
        return NotWordPress(f"A table is missing ({said}). Check the table prefix.")
    if code == 1054:
        return NotWordPress(f"A table lacks a column ({said}). Restore or upgrade that table.")
    if code == 1062:
        return DuplicateRow(f"The row exists already ({said}). Refresh and try again.")
    if code in (1213, 1020):
        return Contention(f"The database was busy with the same row ({said}). Try again.")
    if code == 1205:
        return Refused(
            "The table is locked by another connection, perhaps a backup. Try again later."
        )
    if code in DAMAGED_TABLE_CODES:
        return DamagedTable(said)
    if code in _READ_ONLY:
        return Refused(f"The database server is read-only ({said}). Connect to the primary server.")
    if code in _DISK_FULL:
        return Refused(f"The database server may be out of disk space ({said}). Free some first.")
    if code in _TOO_BIG:
        return Refused(f"The row is too large for the server ({said}). Raise max_allowed_packet.")
    return CronloupeError(f"The database reported error {code}: {said}")


def local_network_advice(error: BaseException) -> str:
    """From version 15, macOS reports a denied Local Network permission as a missing route."""
    if getattr(error, "errno", None) != errno.EHOSTUNREACH:
        return ""
    if int(platform.mac_ver()[0].partition(".")[0] or 0) < 15:
        return ""
    return (
        "If it is on your local network, macOS may have denied access: allow Cronloupe, or the "
        "terminal that runs it, in System Settings › Privacy & Security › Local Network. "
    )


def _sqlite(name: str, said: str, profile: Profile) -> CronloupeError:
    file = printable(profile.sqlite_file)
    if name.startswith("SQLITE_CONSTRAINT") and "UNIQUE" in said:
        return DuplicateRow(f"The row exists already ({said}). Refresh and try again.")
    if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
        return AccessDenied(
            f"Cannot write to {file} ({said}). The file and its folder must allow it."
        )
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return Refused(f"{file} is locked by another program. Try again when it is done.")
    if name in ("SQLITE_FULL", "SQLITE_IOERR_WRITE"):
        return Refused(f"The disk that holds {file} is full ({said}). Free some space first.")
    if name == "SQLITE_NOTADB" or said.startswith("no such"):
        return NotWordPress(f"{file} is not a WordPress SQLite database ({said}). Check the path.")
    return CronloupeError(f"SQLite reported an error in {file}: {said}")
