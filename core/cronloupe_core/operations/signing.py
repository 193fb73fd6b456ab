"""Signing WP Crontrol's events with the site's own keys, which only its PHP holds."""

from dataclasses import replace
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import InvalidInput, Refused
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.crontrol.plugin_options import require_crontrol
from cronloupe_core.model.crontrol.signed import PHP_HOOK, CrontrolJob, job_of, php_job, url_job
from cronloupe_core.model.snapshot import Snapshot

if TYPE_CHECKING:
    from cronloupe_core.site import Site


def signed_arguments(site: "Site", snapshot: Snapshot, job: CrontrolJob) -> bytes:
    """For AddEvent(job.hook, …). The job must be one that the user has typed or been shown."""
    from cronloupe_core.access.bridge.queries import sign

    require_crontrol(snapshot.settings)
    if not (bridge := site.access.bridge):
        raise Refused(
            "Only the site's PHP can sign a PHP or URL event. Name the site's WordPress folder."
        )
    return job.arguments(sign(bridge, [job.content])[0])


def edited_arguments(
    site: "Site",
    snapshot: Snapshot,
    event: Event,
    content: str | None = None,
    name: str | None = None,
    method: str | None = None,
) -> bytes:
    """For ChangeEvent(event, args=…). Only `content` is ever signed, never what the row holds.

    Otherwise renaming an event would bless code that someone had planted in the database.
    """
    old = job_of(event)
    if old is None:
        raise InvalidInput("That is not a PHP or URL event of WP Crontrol.")
    text, title = old.content if content is None else content, old.name if name is None else name
    job = (
        php_job(text, title) if old.hook == PHP_HOOK else url_job(text, method or old.method, title)
    )
    if content is None:
        return replace(job, content=old.content).arguments(old.hash)
    return signed_arguments(site, snapshot, job)


def forged_events(site: "Site", snapshot: Snapshot) -> list[Event]:
    """Those whose hash is not the site's. Empty where its PHP cannot be asked."""
    from cronloupe_core.access.bridge.queries import sign

    jobs = {event: job for event in snapshot.events if (job := job_of(event))}
    if not (jobs and snapshot.code and site.access.bridge):
        return []
    texts = list({text for job in jobs.values() for text in job.signed_texts})
    hashes = dict(zip(texts, sign(site.access.bridge, texts), strict=True))
    return [
        event for event, job in jobs.items() if job.hash not in map(hashes.get, job.signed_texts)
    ]
