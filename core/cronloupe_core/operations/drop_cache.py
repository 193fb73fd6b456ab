"""Making WordPress read its options from the database again."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cronloupe_core.base.errors import Refused
from cronloupe_core.model.result import Result
from cronloupe_core.writing.operation import Operation

if TYPE_CHECKING:
    from cronloupe_core.writing.writer import Writer


@dataclass(frozen=True)
class DropCachedOptions(Operation):
    def perform(self, writer: Writer) -> Result:
        found = writer.access.caches.find(retry=True)
        if not (cache := found.cache or found.unproven):
            raise Refused(f"The object cache cannot be reached. {found.reason}")
        if not writer.is_preview:
            cache.forget([("options", name) for name in ("alloptions", "notoptions", "cron")])
        result = writer.result("Drop the cached options")
        return replace(result, report="Dropped the cached options.")
