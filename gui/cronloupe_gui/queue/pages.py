"""One page out of the queues of one or several sites."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

from cronloupe_core.model.queue.action import PAGE_SIZE, ActionFilter
from cronloupe_core.model.queue.plugins import with_plugin_hooks
from cronloupe_gui.kit.columns import Column, ordered
from cronloupe_gui.queue.table import ORDERS, QueueRow
from cronloupe_gui.shell.session import Session

if TYPE_CHECKING:
    from cronloupe_core.site import Site


@dataclass(frozen=True)
class PageQuery:
    wanted: ActionFilter
    offset: int
    column: Column[QueueRow]
    descending: bool
    is_merged: bool  # Then any of a site's earlier actions may fall on this page.
    size: int = PAGE_SIZE

    def read(self, session: Session, site: Site) -> list[QueueRow]:
        start = 0 if self.is_merged else self.offset
        size = self.offset - start + self.size + 1
        order = ORDERS[self.column.title]
        queue = site.queue()
        wanted = with_plugin_hooks(self.wanted, queue, site.owners)
        actions = queue.page(wanted, start, size, self.descending, order)
        owners = site.owners({action.hook for action in actions})
        return [
            QueueRow(
                session,
                each,
                each.args_summary(),
                owners.label(each.hook),
                owners.short_label(each.hook),
            )
            for each in actions
        ]

    def page(self, parts: Iterable[list[QueueRow]]) -> list[QueueRow]:
        """With one row too many where another page follows."""
        rows = list(chain.from_iterable(parts))
        if not self.is_merged:
            return rows
        return ordered(rows, self.column, self.descending)[self.offset :][: self.size + 1]
