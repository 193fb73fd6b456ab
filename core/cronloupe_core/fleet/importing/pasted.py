"""Whatever was pasted: a file's content, or any mix of paths, addresses, URLs and SSH logins."""

import re
import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.progress import Progress
from cronloupe_core.fleet.importing import site_list, sources
from cronloupe_core.fleet.importing.draft import Import
from cronloupe_core.fleet.importing.url import SCHEME
from cronloupe_core.store.ssh_command import SSH_COMMAND, pasted_login

# It is given an SSH login as typed, and the folder to look in, which may be empty.
AccountSearch = Callable[[str, str], Import]

_PATH = re.compile(r"[/\\~]|[A-Za-z]:[/\\]|file:")
_BULLET = re.compile(r"^([-*•]|\d+[.)])\s+")
_QUOTES, _BLANKS = "\"'`“”‘’<>", " \t\xa0\ufeff\u200b\u202a\u202c"


def import_pasted(text: str, progress: Progress, search_account: AccountSearch) -> Import:
    sources.check_size(len(text), sources.MAX_SIZE)
    places = [] if sources.is_file_content(text) else _places(text)
    if not any(_is_place(place) for _, place in places):
        return sources.import_text(text)
    if len(places) > site_list.MAX_SITES:
        raise InvalidInput(f"The list has more than {site_list.MAX_SITES:,} sites. Split it.")
    # A line is named by its number, since it may hold a password.
    readers = [
        (f"Line {number}", partial(_read, place, search_account)) for number, place in places
    ]
    return sources.import_each(readers, progress)


def _places(text: str) -> list[tuple[int, str]]:
    """Each with the number of its line. A terminal puts several dropped paths on one line."""
    places: dict[str, int] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if (whole := _bare(line)) and not whole.startswith(("#", "```")):
            for place in [whole] if _is_one_place(whole) else _words(line) or [whole]:
                places.setdefault(place, number)
        if len(places) > site_list.MAX_SITES:
            break
    return [(number, place) for place, number in places.items()]


def _bare(line: str) -> str:
    line = _BULLET.sub("", line.strip(_BLANKS))
    return line if SSH_COMMAND.match(line) else line.rstrip(",;").strip(_QUOTES + _BLANKS)


def _is_one_place(line: str) -> bool:
    if len(line) > 20_000 or SCHEME.match(line) or SSH_COMMAND.match(line):
        return True
    try:
        return bool(_PATH.match(line)) and _local_path(line).expanduser().exists()
    except (InvalidInput, OSError, RuntimeError, ValueError):
        return False


def _words(line: str) -> list[str]:
    """They are empty unless each word is a place by itself."""
    try:
        words = [_bare(word) for word in shlex.split(line, posix=":\\" not in line)]
    except ValueError:
        return []
    return words if all(map(_is_place, words)) else []


def _is_place(text: str) -> bool:
    return bool(_PATH.match(text) or pasted_login(text) or sources.ADDRESS.fullmatch(text))


def _read(place: str, search_account: AccountSearch) -> Import:
    if _PATH.match(place):
        return sources.import_path(_local_path(place))
    login = pasted_login(place)
    return search_account(*login) if login else sources.import_text(place)


def _local_path(place: str) -> Path:
    if place.startswith("file:"):
        place = unquote(re.sub(r"^file:(//(localhost)?(?=/))?", "", place))
        place = place[1:] if PureWindowsPath(place[1:]).drive.endswith(":") else place
    # Merely looking at a network share would send it the user's Windows login.
    if place.replace("\\", "/").startswith(("//", "/??/")):
        raise InvalidInput("A pasted network share is not opened. Use Choose a Folder for it.")
    return Path(place)
