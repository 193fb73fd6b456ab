"""The sample fleet: SQLite files in the layout of WordPress's own SQLite plugin."""

import re
import sqlite3
import time
import tomllib
from contextlib import closing
from pathlib import Path
from typing import Any

import cronloupe_resources
from cronloupe_core.base.errors import StoreFailure
from cronloupe_core.base.profile import NO_CACHE, Environment, Profile
from cronloupe_core.fleet.demo_queue import add_demo_queue
from cronloupe_core.fleet.demo_runs import add_demo_runs
from cronloupe_core.model.cron.arguments import args_from_json
from cronloupe_core.model.cron.event import Event, new_event
from cronloupe_core.model.cron.row import read_row
from cronloupe_core.model.cron.schedules import CORE_SCHEDULES
from cronloupe_core.model.cron.splice import join, splice
from cronloupe_core.php.values import encode
from cronloupe_core.store.home import folder

# Nothing runs the sample events, so a fleet that was left alone this long is built again.
_FRESH_SECONDS = 15 * 60

_SCHEMA = """
BEGIN IMMEDIATE;
DROP TABLE IF EXISTS wp_options;
CREATE TABLE wp_options (
    option_id INTEGER PRIMARY KEY AUTOINCREMENT,
    option_name TEXT NOT NULL UNIQUE COLLATE NOCASE,
    option_value TEXT NOT NULL,
    autoload TEXT NOT NULL DEFAULT 'yes'
);
DROP TABLE IF EXISTS wp_posts;
CREATE TABLE wp_posts (
    ID INTEGER PRIMARY KEY,
    post_title TEXT NOT NULL,
    post_date TEXT NOT NULL,
    post_date_gmt TEXT NOT NULL,
    post_status TEXT NOT NULL DEFAULT 'future',
    post_type TEXT NOT NULL DEFAULT 'post'
);
"""


def demo_profiles() -> list[Profile]:
    fleet = _resource("demo.toml")
    profiles = []
    for site in fleet["site"]:
        path = folder("data") / f"{site['id']}.sqlite"
        try:
            if not path.exists() or time.time() - path.stat().st_mtime > _FRESH_SECONDS:
                _build(path, site, fleet)
        except (OSError, sqlite3.Error) as error:
            raise StoreFailure(f"Cannot write the demo to {path}: {error}.") from error
        profiles.append(
            Profile(
                site["name"],
                site["id"],
                sqlite_file=str(path),
                prefix="wp_",
                object_cache=NO_CACHE,
                group=site["group"],
                colour=site["colour"],
                environment=Environment(site.get("environment", "")),
                demo=True,
            )
        )
    return profiles


def _resource(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(cronloupe_resources.__file__).with_name(name).read_text("utf-8"))


def _build(path: Path, site: dict[str, Any], fleet: dict[str, Any]) -> None:
    now, empty = int(time.time()), read_row(None)
    events = _events(site, fleet, now)
    options = {
        "siteurl": site["url"],
        "blogname": site["name"],
        "timezone_string": site["zone"],
        "cron": join(empty.data, splice(empty, [], events)).decode(),
        **{
            name: re.sub(r"\{now([-+]\d+)\}", lambda shift: str(now + int(shift[1])), value)
            for name, value in site.get("options", {}).items()
        },
    }
    with closing(sqlite3.connect(path, timeout=30)) as database, database:
        database.executescript(_SCHEMA)
        if site.get("queue"):
            add_demo_queue(database, _resource("demo_queue.toml")["actions"], now)
        if site.get("companion"):
            add_demo_runs(database, events, _resource("demo_runs.toml"), now)
        database.executemany(
            "INSERT INTO wp_options (option_name, option_value) VALUES (?, ?)", options.items()
        )
        database.executemany(
            "INSERT INTO wp_posts (ID, post_title, post_date, post_date_gmt)"
            " VALUES (:id, :title, datetime(:at, 'unixepoch'), datetime(:at, 'unixepoch'))",
            [{**post, "at": now + 60 * post["minutes"]} for post in site.get("posts", ())],
        )


def _events(site: dict[str, Any], fleet: dict[str, Any], now: int) -> list[Event]:
    intervals = {name: core.interval for name, core in CORE_SCHEDULES.items()} | fleet["intervals"]
    events = [
        new_event(
            now + 60 * minutes,
            hook,
            args_from_json(args),
            schedule or None,
            intervals.get(schedule),
        )
        for hook, minutes, schedule, args in (*fleet["core"], *site["events"])
    ]
    if flood := site.get("flood"):
        events += [
            new_event(now + 1800 + 13 * n, flood["hook"], encode([f"{flood['url']}{70_000 + n}"]))
            for n in range(flood["count"])
        ]
    return events
