"""Trials of what is installed and stored on this computer."""

import importlib
import os
import pkgutil
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import cronloupe_core
from cronloupe_core.base.profile import FixedSecrets, Profile, Secret
from cronloupe_core.doctor.outcome import Absent, expect

_CONFIG = b"<?php define('DB_NAME', 'sh' . \"op\"); $table_prefix = 'wp_';"


def modules() -> str:
    found = pkgutil.walk_packages(cronloupe_core.__path__, "cronloupe_core.")
    names = [module.name for module in found if not module.name.endswith(".__main__")]
    expect(names, "The program's own modules cannot be listed.")
    for name in names:
        importlib.import_module(name)
    return f"{len(names)} load on Python {sys.version.split()[0]}."


def storage() -> str:
    from filelock import FileLock

    from cronloupe_core.store.files import replace_file
    from cronloupe_core.store.home import folder

    folders = dict.fromkeys((folder("config"), folder("data"), folder("log")))
    for parent in folders:
        with tempfile.TemporaryDirectory(dir=parent) as name, FileLock(Path(name, "lock")):
            file = Path(name, "file")
            for content in (b"old", b"new"):
                replace_file(file, content)
            expect(file.read_bytes() == b"new", f"A file in {parent} did not keep its content.")
    return f"Can write and lock files in {', '.join(map(str, folders))}."


def keyring() -> str:
    from cronloupe_core.store import keychain, secrets

    profile, password = Profile("Doctor"), f"pässwörd {os.urandom(8).hex()}"
    try:
        secrets.save_secrets(profile, {Secret.DATABASE: password})
    except secrets.KeyringUnavailable as error:
        raise Absent(str(error)) from None
    keychain.keychain.cache_clear()  # Or on macOS the password would come from memory.
    try:
        kept = secrets.load_secret(profile, Secret.DATABASE)
    finally:
        secrets.save_secrets(profile, {Secret.DATABASE: None})
    expect(kept == password, "The keyring did not return the password that it was given.")
    return "Saved, read and deleted a made-up password."


def sqlite() -> str:
    import sqlite3

    from cronloupe_core.fleet.demo import demo_profiles
    from cronloupe_core.site import Site

    with Site(demo_profiles()[0], FixedSecrets()) as site:
        events = site.snapshot().events
    expect(events, "The sample site shows no events.")
    return f"SQLite {sqlite3.sqlite_version} read {len(events)} events of a sample site."


def time_zones() -> str:
    from importlib.resources import files
    from zoneinfo import ZoneInfo

    import tzdata

    from cronloupe_core.model.cron.dates import parse_time

    # Windows has no zones of its own, so try ours as well as those that are found first.
    with (files("tzdata.zoneinfo") / "Europe" / "Berlin").open("rb") as file:
        zones = ZoneInfo.from_file(file), ZoneInfo("Europe/Berlin")
    for zone in zones:
        for text, month, hour in (("1 January 2024 12:00", 1, 11), ("2024-07-01 12:00", 7, 10)):
            right = datetime(2024, month, 1, hour, tzinfo=UTC).timestamp()
            expect(parse_time(text, 0, zone) == right, f"{text} in Berlin was misread.")
    return f"Winter and summer time are right; the rules of {tzdata.IANA_VERSION} are included."


def wp_config() -> str:
    from cronloupe_core.php.config import read_config

    expect(read_config(_CONFIG).text("DB_NAME") == "shop", "A sample wp-config.php was misread.")
    return "Read a sample wp-config.php."


def bridge() -> str:
    from cronloupe_core.access.bridge.script import BridgeTarget, Load, PipedBridge, script_of
    from cronloupe_core.access.transport.shell import LocalShell

    php = PipedBridge(LocalShell(), BridgeTarget(""))
    expect(script_of(["version"], b""), "The script is empty.")
    if php.is_missing():
        raise Absent(
            "The script is here, but no php is on the path to try it. Only a WordPress folder on "
            "this computer needs one."
        )
    return f"PHP {php.call('version', None, Load.NOTHING)} ran the script."
