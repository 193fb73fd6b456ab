"""Testing a profile step by step, without changing the site."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.base.profile import Profile, Secrets, address
from cronloupe_core.base.text import byte_size, count, printable
from cronloupe_core.site import Site
from cronloupe_core.writing.cache_gate import pass_cache_gate


@dataclass(frozen=True)
class Step:
    name: str
    ok: bool
    detail: str
    # For a front that can offer a way out, such as approving a host key.
    error: CronloupeError | None = None
    # Without this step the site cannot be opened at all.
    required: bool = True


def test_connection(profile: Profile, secrets: Secrets) -> Iterator[Step]:
    with Site(profile, secrets) as site:
        for name, check, required in _HTTPS_STEPS if profile.wordpress_user else _STEPS:
            try:
                if detail := check(site):
                    yield Step(name, True, detail, None, required)
            except CronloupeError as error:
                yield Step(name, False, str(error), error, required)
                if required:
                    return


def _database(site: Site) -> str:
    tables = count(len(site.access.database.tables), "table")
    return f"Opened {printable(address(site.profile))}, with {tables}."


def _login(site: Site) -> str:
    site.connect()
    return printable(f"The companion at {site.profile.url} lets {site.profile.wordpress_user} in.")


def _wordpress(site: Site) -> str:
    snapshot = site.snapshot(database_only=True)
    return printable(
        f"Found “{snapshot.name}” at {snapshot.url}, with the prefix {snapshot.prefix}."
    )


def _events(site: Site) -> str:
    row = site.reader.row.parsed()
    return f"Read {count(len(row.events), 'event')} ({byte_size(len(row.data))})."


def _rights(site: Site) -> str:
    if site.profile.read_only:
        return "This profile is read-only, so nothing will be written."
    site.access.options.check_rights()
    return "This user may change events and locks."


def _bridge(site: Site) -> str:
    if not site.access.bridge:
        return ""
    from cronloupe_core.access.bridge.queries import inspect

    code = inspect(site.access.bridge, ())
    return printable(f"Loaded WordPress {code.wordpress_version} with PHP {code.php_version}.")


def _cache(site: Site) -> str:
    if site.profile.read_only:
        return ""
    pass_cache_gate(site.reader, only_look=True)
    return site.reader.options.cache_evidence().reason


# A check that returns no text does not apply to this profile.
_STEPS: tuple[tuple[str, Callable[[Site], str], bool], ...] = (
    ("Database", _database, True),
    ("WordPress", _wordpress, True),
    ("Events", _events, False),
    ("Write rights", _rights, False),
    ("PHP", _bridge, False),
    ("Object cache", _cache, False),
)
_HTTPS_STEPS = (("Login", _login, True), *_STEPS[1:3], *_STEPS[-2:])
