"""Saving WP Crontrol's PHP and URL events, signed with the keys that only the site's PHP holds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import InvalidInput, Refused
from cronloupe_core.model.cron.edits import AddEvent, ChangeEvent
from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.crontrol.plugin_options import require_crontrol
from cronloupe_core.model.crontrol.signed import PHP_HOOK, CrontrolJob, job_of, php_job, url_job
from cronloupe_core.model.result import Result
from cronloupe_core.model.snapshot import Snapshot
from cronloupe_core.writing.operation import Operation

if TYPE_CHECKING:
    from cronloupe_core.access.site_access import SiteAccess
    from cronloupe_core.writing.writer import Writer


@dataclass(frozen=True)
class AddJob(Operation):
    edit: AddEvent
    job: CrontrolJob  # One that the user has typed or been shown.

    def perform(self, writer: Writer) -> Result:
        return writer.edit(replace(self.edit, args=_signed_arguments(writer, self.job)))


@dataclass(frozen=True)
class EditJob(Operation):
    """None keeps a part as it is. Only `content` is ever signed, never what the row holds.

    Otherwise renaming an event would bless code that someone had planted in the database.
    """

    edit: ChangeEvent
    content: str | None = None
    name: str | None = None
    method: str | None = None

    def perform(self, writer: Writer) -> Result:
        if (old := job_of(self.edit.event)) is None:
            raise InvalidInput("That is not a PHP or URL event of WP Crontrol.")
        text = old.content if self.content is None else self.content
        title = old.name if self.name is None else self.name
        is_php = old.hook == PHP_HOOK
        job = php_job(text, title) if is_php else url_job(text, self.method or old.method, title)
        if self.content is None:
            args = replace(job, content=old.content).arguments(old.hash)
        else:
            args = _signed_arguments(writer, job)
        return writer.edit(replace(self.edit, args=args))


def _signed_arguments(writer: Writer, job: CrontrolJob) -> bytes:
    from cronloupe_core.access.bridge.queries import sign

    require_crontrol(writer.reader.settings)
    if not (bridge := writer.access.bridge):
        raise Refused(
            "Only the site's PHP can sign a PHP or URL event. Name the site's WordPress folder."
        )
    return job.arguments(sign(bridge, [job.content])[0])


def forged_events(access: SiteAccess, snapshot: Snapshot) -> list[Event]:
    """Returns the events whose hash is not the site's, or none if its PHP cannot be asked."""
    from cronloupe_core.access.bridge.queries import verify

    jobs = {event: job for event in snapshot.events if (job := job_of(event))}
    if not (jobs and snapshot.has_bridge and access.bridge):
        return []
    pairs = list({(text, job.hash) for job in jobs.values() for text in job.signed_texts})
    signed = set(compress(pairs, verify(access.bridge, pairs)))
    return [
        event
        for event, job in jobs.items()
        if signed.isdisjoint((text, job.hash) for text in job.signed_texts)
    ]
