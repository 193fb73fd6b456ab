"""The hooks that WordPress itself schedules: what each does, and whether it comes back."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from cronloupe_core.model.cron.event import Event


class Returns(StrEnum):
    NEVER = ""
    ON_ANY_REQUEST = "on the next request"
    IN_ADMIN = "when someone next uses the admin screens"


@dataclass(frozen=True)
class CoreHook:
    note: str
    returns: Returns = Returns.NEVER


_ALWAYS, _IN_ADMIN = Returns.ON_ANY_REQUEST, Returns.IN_ADMIN

CORE_HOOKS = {
    "wp_version_check": CoreHook(
        "Looks for a new version of WordPress, and starts automatic updates.", _ALWAYS
    ),
    "wp_update_plugins": CoreHook("Looks for plugin updates.", _ALWAYS),
    "wp_update_themes": CoreHook("Looks for theme updates.", _ALWAYS),
    "wp_privacy_delete_old_export_files": CoreHook(
        "Deletes exports of personal data once they are three days old.", _ALWAYS
    ),
    "wp_privacy_personal_data_cleanup_requests": CoreHook(
        "Marks privacy requests that were never confirmed as failed.", _ALWAYS
    ),
    "recovery_mode_clean_expired_keys": CoreHook("Removes expired recovery-mode keys.", _ALWAYS),
    "wp_site_health_scheduled_check": CoreHook(
        "Runs the Site Health tests, and saves the result for the dashboard.", _ALWAYS
    ),
    "wp_https_detection": CoreHook(
        "Tests whether the site answers over HTTPS. Newer versions of WordPress no longer use it."
    ),
    "wp_scheduled_delete": CoreHook("Empties old posts and comments from the trash.", _IN_ADMIN),
    "wp_scheduled_auto_draft_delete": CoreHook(
        "Deletes automatic drafts that are a week old.", _IN_ADMIN
    ),
    "delete_expired_transients": CoreHook("Deletes expired transients.", _IN_ADMIN),
    "wp_update_user_counts": CoreHook("Counts the site's users again.", _IN_ADMIN),
    "update_network_counts": CoreHook("Counts the network's sites and users again.", _IN_ADMIN),
    "publish_future_post": CoreHook("Publishes a scheduled post. The argument is the post's id."),
    "do_pings": CoreHook("Sends the pingbacks and trackbacks of newly published posts."),
    "wp_maybe_auto_update": CoreHook("Installs automatic updates."),
    "importer_scheduled_cleanup": CoreHook("Deletes a file that was uploaded for an import."),
    "upgrader_scheduled_cleanup": CoreHook("Deletes an uploaded plugin or theme archive."),
    "wp_delete_temp_updater_backups": CoreHook(
        "Deletes the backups that were made while plugins and themes were updated."
    ),
    "wp_split_shared_term_batch": CoreHook(
        "Splits terms that several taxonomies share, after an upgrade from before WordPress 4.3."
    ),
    "wp_update_comment_type_batch": CoreHook(
        "Fills in the type of old comments, after an upgrade from before WordPress 5.5."
    ),
}


def deletion_warnings(deleted: Iterable[Event], events: Iterable[Event]) -> list[str]:
    """What to know before deleting some of a site's `events`. Deleting a twin needs no warning."""
    places = {event.place for event in deleted if event.hook in CORE_HOOKS}
    if not places:
        return []
    hooks = {hook for _, hook, _ in places}
    kept = {event.hook for event in events if event.hook in hooks and event.place not in places}
    warnings = []
    for returns in (_ALWAYS, _IN_ADMIN):
        if names := sorted(hook for hook in hooks - kept if CORE_HOOKS[hook].returns is returns):
            warnings.append(
                f"WordPress adds {', '.join(names)} again {returns}. Pausing stops a core event."
            )
    if "publish_future_post" in hooks:
        warnings.append("A scheduled post is not published without its publish_future_post event.")
    return warnings
