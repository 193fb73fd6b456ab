"""Whatever the user picked, dropped or pasted, recognised by its content."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from cronloupe_core.access.transport.shell import MAX_FILE, LocalShell
from cronloupe_core.access.transport.site_machine import SiteMachine
from cronloupe_core.base.errors import Cancelled, CronloupeError, InvalidInput, NotWordPress
from cronloupe_core.base.profile import Profile
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import byte_size, file_content, printable, to_bytes, to_text
from cronloupe_core.base.trust import UnknownHostKey
from cronloupe_core.fleet.importing import folder, from_config, site_list
from cronloupe_core.fleet.importing.draft import Import, SiteDraft
from cronloupe_core.fleet.importing.url import SCHEME, draft_from_address, draft_from_url
from cronloupe_core.php.config import read_config

MAX_SIZE = 10_000_000

_PHP = re.compile(r"\A\s*<\?|<\?php\b|\bdefine\s*\(\s*\W{1,3}DB_|\bconst\s+DB_", re.IGNORECASE)
_JSON = re.compile(r"\s*(?:\{|\[(?![A-Za-z]))")
_URL_LINE = re.compile(rf"(?:^|[\r\n])[ \t]*+{SCHEME.pattern}", re.IGNORECASE)
ADDRESS = re.compile(r"https?://\S+|[\w-]+(\.[\w-]+)*\.[a-z]{2,}(/\S*)?", re.IGNORECASE)
_FENCE = re.compile(r"^```.*", re.M)
_COMMENT_LINE = re.compile(r"^[ \t]*(?://|#).*", re.M)
_DOTENV = re.compile(
    r"(?:^|\r)[ \t]*(?:export )?(?:(?:WORDPRESS_)?DB_\w+|DATABASE_URL)[ \t]*=", re.M
)


def import_paths(paths: Sequence[str], progress: Progress) -> Import:
    return import_each([(path, partial(import_path, path)) for path in paths], progress)


def import_each(readers: Sequence[tuple[str, Callable[[], Import]]], progress: Progress) -> Import:
    """A source that cannot be read becomes a problem under its name, and the others go on."""
    found = []
    for name, read in readers:
        progress.check()
        try:
            found.append(read())
        except (Cancelled, UnknownHostKey):
            raise
        except CronloupeError as error:
            found.append(Import((), (f"{name}: {error}" if len(readers) > 1 else str(error),)))
    return Import(
        tuple(draft for each in found for draft in each.drafts),
        tuple(problem for each in found for problem in each.problems),
        tuple(note for each in found for note in each.notes),
        tuple(draft for each in found for draft in each.withheld),
    )


def import_path(path: str | Path) -> Import:
    """A WordPress folder, wp-config.php, .env, SQLite database, or CSV or JSON list."""
    try:
        file = Path(path).expanduser().absolute()
        if file.is_dir():
            return _folder(file)
        with file.open("rb") as stream:
            data = stream.read(MAX_SIZE + 1)
    except (RuntimeError, ValueError):  # An unknown user's home, or a null byte.
        raise InvalidInput(f"There is no {printable(str(path))}. Check the path.") from None
    except OSError as error:
        raise InvalidInput(f"Cannot read {printable(str(file))}: {error.strerror}.") from error
    if data.startswith(b"SQLite format 3\0"):
        return Import((_sqlite(file),))
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise InvalidInput(f"{printable(file.name)} is a workbook or an archive. Save it as CSV.")
    check_size(len(data), MAX_SIZE)
    if _PHP.search(to_text(data)):
        return Import((_config_file(file),))
    return import_text(file_content(data), file.parent.name)


def import_text(text: str, fallback_name: str = "") -> Import:
    """A wp-config.php or part of one, a .env, database URLs, or a CSV or JSON list."""
    check_size(len(text), MAX_SIZE)
    text = text.removeprefix("\ufeff")
    if text.lstrip().startswith("```"):
        text = _FENCE.sub("", text)
    if _JSON.match(uncommented := _COMMENT_LINE.sub("", text)):
        return site_list.from_json(uncommented)
    if _PHP.search(text):
        check_size(len(text), MAX_FILE)
        return Import((from_config.draft_from_config(read_config(to_bytes(text))),))
    if _DOTENV.search(text):
        check_size(len(text), MAX_FILE)
        return Import((from_config.draft_from_dotenv(text, fallback_name),))
    if SCHEME.match(text.lstrip()) and "\n" not in text.strip():
        return Import((draft_from_url(text),))
    if ADDRESS.fullmatch(text.strip()):
        return Import((draft_from_address(text),))
    if listed := site_list.from_csv(text):
        return listed
    if _URL_LINE.search(text):
        return site_list.from_urls(text)
    raise InvalidInput(
        "No site was recognised in this. Give its address, a wp-config.php, a .env file, a "
        "database URL, a SQLite file, or a CSV or JSON list with headings such as name, host, "
        "database and user."
    )


def is_file_content(text: str) -> bool:
    """Whether it is a wp-config.php, a .env or a list with named fields."""
    return bool(
        _JSON.match(_COMMENT_LINE.sub("", _FENCE.sub("", text.removeprefix("\ufeff"))))
        or _PHP.search(text)
        or _DOTENV.search(text)
        or site_list.has_headings(text)
    )


def _folder(place: Path) -> Import:
    """The site in it, or else the sites in the folders directly inside it."""
    try:
        return Import((folder.profile_from_folder(str(place)),))
    except NotWordPress:
        drafts = []
        for inner in sorted(filter(Path.is_dir, place.iterdir()))[: site_list.MAX_SITES]:
            with suppress(CronloupeError):
                drafts.append(folder.profile_from_folder(str(inner)))
        if not drafts:
            raise
        return Import(tuple(drafts))


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise InvalidInput(f"This is larger than {byte_size(limit)}. Is it the right file?")


def _config_file(file: Path) -> SiteDraft:
    if file.name == folder.CONFIG:
        draft = folder.profile_from_folder(str(file.parent))
        # A tool's site has its group, and may have its path in a container.
        if draft.profile.group or Path(draft.profile.path, "wp-load.php").is_file():
            return draft
    return folder.draft_from_file(SiteMachine(LocalShell()), file.as_posix(), "", None)


def _sqlite(file: Path) -> SiteDraft:
    in_site = file.parent.parent.name == "wp-content"
    name = file.parents[2].name if in_site else file.stem.lstrip(".")
    return SiteDraft(Profile(printable(name) or "SQLite site", sqlite_file=str(file)))
