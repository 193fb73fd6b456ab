"""The spawn test: whether a request for wp-cron.php gets through, and if not, why."""

import time
from contextlib import suppress
from dataclasses import replace
from http.client import responses

from cronloupe_core.access.bridge.queries import SPAWN_SECONDS, SpawnReply, spawn_test
from cronloupe_core.access.site_access import SiteAccess
from cronloupe_core.base.debug_log import log
from cronloupe_core.base.errors import Refused, StoreFailure
from cronloupe_core.base.progress import Progress
from cronloupe_core.base.text import duration, printable
from cronloupe_core.model.cron.masking import masked_text
from cronloupe_core.model.health.cron_proof import VERIFIED_NOTE, has_late_events, seconds_since_run
from cronloupe_core.model.health.system_cron import SpawnTest
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.reading.reader import SiteReader
from cronloupe_core.store.notes import SPAWN_NOTE, SiteNotes

# These are the words of `wp cron test`, which scripts look for.
WORKING = "WP-Cron spawning is working as expected."
DISABLED = "The DISABLE_WP_CRON constant is set to true. WP-Cron spawning is disabled."
ALTERNATE = "The ALTERNATE_WP_CRON constant is set to true. WP-Cron spawning is not asynchronous."

_FROM_HERE = (
    "Tested from this computer, which does not prove that the server can reach itself or that "
    "DISABLE_WP_CRON is off. With the site's WordPress folder, both are tested."
)
_FROM_DATABASE = (
    "was tested, the address in the database. On a copy of a site that may still be the "
    "original's: if so, enter the copy's URL in the profile."
)
_ONLY_HOME = (
    "WP_HOME names a new address, but the one that cron uses still comes from the database. No "
    "request was sent. Define WP_SITEURL in wp-config.php too."
)
_ALLOW = "Allow the server's own address there."
_UNREACHABLE = (
    "The site cannot resolve or reach itself, as is common in containers, behind NAT and with "
    "split DNS. Add a hosts entry for it on the server, or use a system cron. ALTERNATE_WP_CRON "
    "is a last resort: it redirects visitors."
)
_NO_SYSTEM_CRON = "Events run only if a system cron starts them, and none was seen to lately."
_IF_JUST_SET = "If the constant was set since that run, verify the system cron with a test event."


def check_spawning(reader: SiteReader, snapshot: Snapshot, progress: Progress) -> SpawnTest:
    """The request carries a key that is not the lock, so it runs no job."""
    access = reader.access
    if access.profile.demo:
        raise Refused("The demo has no web server behind it, so there is nothing to test.")
    if not snapshot.scheduler.uses_row:
        raise Refused(f"{snapshot.scheduler_note} WP-Cron spawning plays no part.")
    if snapshot.row_error:
        raise Refused(
            "The cron row is unreadable, and a request to the site would make WordPress erase "
            "it. Repair the row first."
        )
    notes = SiteNotes(reader.journal.site)
    verified_at = notes.get(VERIFIED_NOTE, 0)
    age = seconds_since_run(snapshot, verified_at)
    minutes = duration(60 * ((age or 0) // 60 + 1))
    on_time = f"No event is late, and cron has run within the past {minutes}."
    if snapshot.cron_disabled:
        if age is None:
            return SpawnTest(
                False, DISABLED, _NO_SYSTEM_CRON, is_unsettled=not has_late_events(snapshot)
            )
        aside = DISABLED if verified_at else f"{DISABLED} {_IF_JUST_SET}"
        return SpawnTest(True, on_time, "", (aside,), runs_anyway=True)
    result = _request(access, snapshot, notes, progress)
    if result.ok or age is None:
        return result
    cause = f"{result.cause} {on_time} If a system cron runs it, this request is not needed."
    return replace(result, cause=cause, runs_anyway=True)


def _request(
    access: SiteAccess, snapshot: Snapshot, notes: SiteNotes, progress: Progress
) -> SpawnTest:
    code, bridge = snapshot.code, access.bridge
    progress.step("Requesting wp-cron.php")
    address = access.address.find(progress)
    if address.strays_to:
        stray = f"WordPress sends its cron requests to another site, {_shown(address.strays_to)}."
        return SpawnTest(False, stray, _ONLY_HOME)
    doubt = "" if address.is_confirmed else f"{_shown(address.url)} {_FROM_DATABASE}"
    if code and bridge:
        warnings = (ALTERNATE if code.alternate_cron else "", doubt)
        result = judge(spawn_test(bridge, progress), _UNREACHABLE, tuple(filter(None, warnings)))
        with suppress(StoreFailure):  # Health's advice must agree with it.
            notes.set(SPAWN_NOTE, [snapshot.taken, result.ok])
        return result
    reply, why = _request_from_here(address.url)
    doubts = (printable(snapshot.code_problem), doubt, _FROM_HERE)
    return judge(reply, why, tuple(filter(None, doubts)))


def _shown(url: str) -> str:
    return printable(masked_text(url)[:200])


def judge(reply: SpawnReply, if_no_reply: str, warnings: tuple[str, ...] = ()) -> SpawnTest:
    if reply.status is None:
        message = f"WP-Cron spawn failed with error: {printable(masked_text(reply.error)[:500])}"
        return SpawnTest(False, message, if_no_reply, warnings)
    if reply.status == 200 and not reply.is_page:
        return SpawnTest(True, WORKING, "", warnings)
    if reply.status == 200:
        message = "WP-Cron spawn returned a web page, where wp-cron.php returns nothing."
    else:
        phrase = responses.get(reply.status, "")
        message = f"WP-Cron spawn returned HTTP status code: {reply.status} {phrase}".rstrip()
    return SpawnTest(False, message, _cause(reply.status, reply.location), warnings)


def _cause(status: int, location: str) -> str:
    if status == 200:
        return f"A firewall's challenge page or a page cache answers in its place. {_ALLOW}"
    if 300 <= status < 400:
        target = printable(masked_text(location).partition("?")[0][:200]) or "another address"
        return (
            f"It redirects to {target}, and WordPress does not wait to follow a redirect. Correct "
            "the WordPress Address in Settings > General, or exempt wp-cron.php."
        )
    if status == 401:
        return f"The site is behind basic authentication, as staging sites often are. {_ALLOW}"
    if status in (403, 406, 429):
        return f"A firewall or security plugin blocks the request. {_ALLOW}"
    if status in (404, 410):
        return "wp-cron.php is missing or hidden, or the site's name leads to another server."
    if status == 503:
        return "The site is in maintenance mode or overloaded, or a firewall challenges it."
    if status >= 500:
        return "PHP failed or gave no answer. Its error log says why."
    return "Something in front of WordPress turns the request down. A system cron can bypass it."


def _request_from_here(site_url: str) -> tuple[SpawnReply, str]:
    """As WordPress sends it: with no password, whatever the certificate, and not redirected."""
    import httpx

    from cronloupe_core.access.http import cron_url
    from cronloupe_core.access.http_problems import explain_error, shown
    from cronloupe_core.access.proxy import may_use_proxy

    url, began = httpx.URL(cron_url(site_url)), time.monotonic()
    status, error, location, is_page, why = None, "", "", False, ""
    try:
        with httpx.stream(
            "POST",
            url,
            params={"doing_wp_cron": "cronloupe-test"},
            timeout=SPAWN_SECONDS,
            verify=False,
            trust_env=may_use_proxy(url.host),
        ) as response:
            status, location = response.status_code, response.headers.get("location", "")
            is_page = b"<html" in next(response.iter_bytes(4096), b"").lower()
    except httpx.HTTPError as failure:
        error, why = str(failure) or type(failure).__name__, explain_error(url, failure)
    seconds = time.monotonic() - began
    log.debug("HTTP POST %s: status %s after %.1f ms", shown(url), status, 1000 * seconds)
    return SpawnReply(shown(url), status, error, location, seconds, is_page=is_page), why
