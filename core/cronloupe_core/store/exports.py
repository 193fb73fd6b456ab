"""Saving events to a file."""

from collections.abc import Iterable
from pathlib import Path

from cronloupe_core.model.cron.event import Event
from cronloupe_core.model.transfer.export import export_csv, export_json
from cronloupe_core.store.files import save_file


def save_events(
    path: Path, events: Iterable[Event], site_url: str, kind: str | None = None
) -> None:
    """Without a `kind`, the file's name chooses between "csv" and "json"."""
    is_csv = kind == "csv" if kind else path.name.lower().endswith(".csv")
    # Excel takes a CSV file for UTF-8 only if it starts with a byte-order mark.
    data = (
        export_csv(events).encode("utf-8-sig") if is_csv else export_json(events, site_url).encode()
    )
    # A pipe, a device or a link such as /dev/stdout must not be replaced.
    save_file(path, data, keeps_links=True)
