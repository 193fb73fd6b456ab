"""One held and one stale lock of every kind that lives in option rows."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

TOKEN = "a" * 32


def token_lock(taken, expires, token=TOKEN):
    return (
        f'O:8:"stdClass":3:{{s:5:"token";s:{len(token)}:"{token}";'
        f's:10:"expires_at";i:{expires};s:11:"acquired_at";i:{taken};}}'
    )


@dataclass(frozen=True)
class Sample:
    pattern: str
    name: str
    rows: dict
    after: dict = field(default_factory=dict)


def samples(taken):
    """Locks taken at that time. Each lasts at least a minute and at most an hour."""
    end = taken + 300
    date = datetime.fromtimestamp(taken, UTC).strftime("%Y-%m-%d %H:%M:%S")

    def one(pattern, name, value, after=None):
        return Sample(pattern, name, {name: str(value)}, {} if after is None else {name: after})

    core = ("core_updater", "auto_updater", "term_split", "update_comment_type")
    return [
        Sample(
            "doing_cron", "doing_cron", {"_transient_doing_cron": f"{taken}.1234560012817382812500"}
        ),
        one("*_cron_lock_*", "shop_cron_lock_orders", token_lock(taken, end)),
        *(one(f"{job}.lock", f"{job}.lock", taken) for job in core),
        Sample(
            "*_process_lock",
            "wp_images_process_lock",
            {
                "_site_transient_wp_images_process_lock": f"0.12345600 {taken}",
                "_site_transient_timeout_wp_images_process_lock": str(end),
            },
        ),
        Sample(
            "wc_installing",
            "wc_installing",
            {
                "wc_installing": str(taken),
                "_transient_wc_installing": "yes",
                "_transient_timeout_wc_installing": str(taken + 600),
            },
        ),
        one("jp_sync_lock_*", "jp_sync_lock_full_sync", f"{end}.5012", ""),
        one("jpsq_*_checkout", "jpsq_sync_checkout", f"65a1f0c2d3e4f:{end}", "0:0"),
        Sample(
            "jetpack_sync_dedicated_spawn_lock",
            "jetpack_sync_dedicated_spawn_lock",
            {
                "jetpack_sync_dedicated_spawn_lock": "0b6e3f1c-5a52-4c0e-9d0b-7f1f6a0c2e11",
                "jetpack_sync_dedicated_spawn_lock_expires": f"{end}.2518",
            },
        ),
        Sample(
            "jetpack-sitemap-state-lock",
            "jetpack-sitemap-state-lock",
            {
                "_transient_jetpack-sitemap-state-lock": "1",
                "_transient_timeout_jetpack-sitemap-state-lock": str(taken + 900),
            },
        ),
        one("newsletter_engine_lock", "newsletter_engine_lock", taken, "0"),
        one("newsletter_lock_*", "newsletter_lock_automated", end, "0"),
        one("itsec-lock-*", "itsec-lock-scheduler", end),
        one("wfls_*.lock", "wfls_rate_7.lock", taken),
        one("updraft_lock_*", "updraft_lock_backup", end, "0"),
        Sample(
            "updraftplus_locked_*",
            "updraftplus_locked_fd",
            {
                "updraftplus_locked_fd": "1",
                "updraftplus_last_lock_time_fd": date,
                "updraftplus_semaphore_fd": "1",
            },
            {
                "updraftplus_unlocked_fd": "1",
                "updraftplus_last_lock_time_fd": date,
                "updraftplus_semaphore_fd": "0",
            },
        ),
        one(
            "yoast_migrations_*",
            "yoast_migrations_free",
            f'a:3:{{s:7:"version";s:4:"22.0";s:4:"lock";i:{taken};s:1:"f";d:1;}}',
            'a:2:{s:7:"version";s:4:"22.0";s:1:"f";d:1;}',
        ),
    ]


def plant(wordpress, rows, blog=1, network=False):
    """On a network, site transients go where WordPress keeps them."""
    for name, value in rows.items():
        if network and name.startswith("_site_transient_"):
            wordpress.sql(
                "INSERT INTO wp_sitemeta (site_id, meta_key, meta_value) VALUES (1, %s, %s)",
                [name, value],
            )
        else:
            wordpress.set_option(name, value, blog=blog)


def stored(wordpress, blog=1, network=False):
    rows = wordpress.sql(f"SELECT option_name, option_value FROM {wordpress.options_table(blog)}")
    if network:
        rows += wordpress.sql("SELECT meta_key, meta_value FROM wp_sitemeta")
    return dict(rows)


def lock_named(site, name):
    return next(lock for lock in site.snapshot().locks if lock.name == name)
