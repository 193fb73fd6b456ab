"""Checks of the work that WordPress itself leaves to cron: publishing, and update checks."""

from collections.abc import Iterator, Sequence

from cronloupe_core.base.text import count, relative
from cronloupe_core.model.cron.core_hooks import CORE_HOOKS
from cronloupe_core.model.cron.status import thresholds
from cronloupe_core.model.health.edits import (
    PUBLISH_HOOK,
    UPDATE_HOOKS,
    AddUpdateChecks,
    FuturePost,
    SchedulePosts,
)
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import (
    EditFix,
    Finding,
    Severity,
    age,
    listed,
    named,
    short,
)
from cronloupe_core.model.health.verdict import POSTS

_FIX = "Schedule publishing"
_SAME_TIME_SECONDS = 60
# Any request after the installation adds this one, together with the update checks.
_SIGN_OF_A_REQUEST = "wp_privacy_delete_old_export_files"
_MAIN_SITE_HOOKS = ("update_network_counts", *UPDATE_HOOKS)


def missed_posts(facts: Facts) -> Iterator[Finding]:
    grace = thresholds(facts.snapshot.cron_disabled)[1]
    stranded, waiting = [], []
    for post in facts.posts:
        if post.time > facts.now or (post.event and post.event.paused):
            continue
        if post.event is None or post.event.time > facts.now:
            stranded.append(post)
        elif facts.now - max(post.time, post.event.time) > grace:
            waiting.append(post)
    if posts := [*stranded, *waiting]:
        lines = (
            f"{_name(post)} was due {age(facts.now - post.time)} ago. {_why(post, facts.now)}"
            for post in posts
        )
        waited = facts.now - min(post.time for post in posts)
        yield Finding(
            "missed-posts",
            Severity.NOTICE if not stranded and facts.rhythm.explains(waited) else Severity.WARNING,
            f"Missed schedule of {count(len(posts), 'post')}: {_names(posts)}",
            listed(lines, len(posts)),
            "Without an event that is due, WordPress does not publish a post."
            if stranded
            else "WordPress will publish at the next cron run.",
            hooks=(PUBLISH_HOOK,) if waiting else (),
            posts=tuple(post.id for post in posts),
            subject=POSTS,
            fix=EditFix(_FIX, SchedulePosts(stranded)) if stranded else None,
        )


def _why(post: FuturePost, now: int) -> str:
    if post.event is None:
        return "It has no event."
    if post.event.time > now:
        return f"Its event is only due {relative(post.event.time - now)}."
    return "Its event is waiting for cron."


def unscheduled_posts(facts: Facts) -> Iterator[Finding]:
    if posts := [post for post in facts.posts if post.time > facts.now and not post.event]:
        lines = (f"{_name(post)} is due {relative(post.time - facts.now)}." for post in posts)
        yield Finding(
            "unscheduled-posts",
            Severity.WARNING,
            f"{count(len(posts), 'scheduled post')} will not be published: {_names(posts)}",
            listed(lines, len(posts)),
            f"Each needs a {PUBLISH_HOOK} event, and these have none.",
            posts=tuple(post.id for post in posts),
            subject=POSTS,
            fix=EditFix(_FIX, SchedulePosts(posts)),
        )


def mistimed_posts(facts: Facts) -> Iterator[Finding]:
    """As after an import, or a date that was changed in the database."""
    offsets = {
        post: post.event.time - post.time
        for post in facts.posts
        if post.time > facts.now and post.event and post.event.is_dated and not post.event.paused
        if abs(post.event.time - post.time) > _SAME_TIME_SECONDS
    }
    late = [post for post, offset in offsets.items() if offset > 0]
    if posts := late or list(offsets):
        side = "after" if late else "before"
        lines = (f"{_name(p)}: its event is {age(abs(offsets[p]))} {side} its date." for p in posts)
        what = "will be published late" if late else "with an event that is too early"
        yield Finding(
            "mistimed-posts",
            Severity.WARNING if late else Severity.NOTICE,
            f"{count(len(posts), 'scheduled post')} {what}: {_names(posts)}",
            listed(lines, len(posts)),
            "WordPress publishes a post when its event fires. Move each event to its post's date."
            if late
            else "WordPress publishes nothing early: it sets such an event again when it fires.",
            posts=tuple(post.id for post in posts),
            subject=POSTS,
            fix=EditFix(_FIX, SchedulePosts(late)) if late else None,
        )


def _name(post: FuturePost) -> str:
    return f"“{short(post.title)}” (#{post.id})"


def _names(posts: Sequence[FuturePost]) -> str:
    return named(f"“{post.title[:60]}” (#{post.id})" for post in posts)


def missing_update_checks(facts: Facts) -> Iterator[Finding]:
    hooks = facts.row.by_hook
    missing = tuple(hook for hook in UPDATE_HOOKS if hook not in hooks)
    if not missing or (facts.is_network and not any(hook in hooks for hook in _MAIN_SITE_HOOKS)):
        return
    is_unvisited = _SIGN_OF_A_REQUEST not in hooks and hooks.keys() <= CORE_HOOKS.keys()
    if not (is_unvisited and missing == UPDATE_HOOKS):
        yield Finding(
            "missing-update-checks",
            Severity.WARNING,
            f"Update checks are not scheduled: {named(missing)}",
            tuple(f"{hook} has no event. {CORE_HOOKS[hook].note}" for hook in missing),
            "Without them, security updates are not installed by themselves. WordPress adds them "
            "on the next request; if they stay away, a plugin or the host turns them off.",
            hooks=missing,
            fix=EditFix("Schedule update checks", AddUpdateChecks()),
        )
