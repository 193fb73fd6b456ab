"""A site's scheduled posts, and the events that would publish them."""

import html
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import Any

from sqlalchemy import column, func, select, table

from cronloupe_core.access.charset import UTF8
from cronloupe_core.access.sql_access import SqlAccess
from cronloupe_core.model.health.edits import FuturePost

MAX_POSTS = 20_000


def future_posts(access: SqlAccess, zone: tzinfo) -> list[FuturePost]:
    """The earliest first."""
    names = ("ID", "post_type", "post_status", "post_date", "post_date_gmt", "post_title")
    posts = table(f"{access.install.prefix}posts", *map(column, names))
    # The only index on the status starts with the type, and shops have millions of posts.
    types = [row[0] for row in access.database.rows(select(posts.c.post_type).distinct())]
    title = access.options.charset.read(func.substr(posts.c.post_title, 1, 120), UTF8)
    query = (
        select(posts.c.ID, title, posts.c.post_date_gmt, posts.c.post_date)
        .where(posts.c.post_type.in_(types), posts.c.post_status == "future")
        .order_by(posts.c.post_date, posts.c.ID)
        .limit(MAX_POSTS)
    )
    return posts_of(access.database.rows(query), zone)


def posts_of(rows: Iterable[Sequence[Any]], zone: tzinfo) -> list[FuturePost]:
    return [
        FuturePost(int(number), html.unescape((name or b"").decode(errors="replace")), time)
        for number, name, gmt, local in rows
        if (time := _timestamp(gmt, UTC) or _timestamp(local, zone))
    ]


def _timestamp(date: object, zone: tzinfo) -> int | None:
    with suppress(ValueError, OverflowError):  # WordPress writes zeros for "not set".
        return int(datetime.fromisoformat(str(date)).replace(tzinfo=zone).timestamp())
    return None
