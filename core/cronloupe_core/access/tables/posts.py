"""A site's scheduled posts, and the events that would publish them."""

import html
from contextlib import suppress
from datetime import UTC, datetime, tzinfo

from cronloupe_core.access.tables.reads import Read, among, ascending, equals, excerpt
from cronloupe_core.access.tables.tables import Tables
from cronloupe_core.base.text import to_bytes
from cronloupe_core.model.health.edits import FuturePost

_MAX_POSTS = 20_000


def future_posts(tables: Tables, zone: tzinfo) -> list[FuturePost]:
    """The earliest first."""
    name = tables.own("posts") or f"{tables.options.install.prefix}posts"
    # The only index on the status starts with the type, and shops have millions of posts. As a
    # subquery, the types would not make the server use it.
    types = [kind for (kind,) in tables.read(Read(name, ["post_type"], group=["post_type"]))]
    read = Read(
        name,
        ["ID", excerpt("post_title", 120), "post_date_gmt", "post_date"],
        [among("post_type", types), equals("post_status", "future")],
        order=[ascending("post_date"), ascending("ID")],
        limit=_MAX_POSTS,
    )
    return [
        FuturePost(int(number), html.unescape(to_bytes(title or "").decode(errors="replace")), time)
        for number, title, gmt, local in tables.read(read)
        if (time := _timestamp(gmt, UTC) or _timestamp(local, zone))
    ]


def _timestamp(date: object, zone: tzinfo) -> int | None:
    with suppress(ValueError, OverflowError):  # WordPress writes zeros for "not set".
        return int(datetime.fromisoformat(str(date)).replace(tzinfo=zone).timestamp())
    return None
