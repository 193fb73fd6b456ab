"""Events that outlived their plugin."""

from collections.abc import Iterator

from cronloupe_core.base.text import count
from cronloupe_core.model.health.edits import DeleteHooks
from cronloupe_core.model.health.facts import Facts
from cronloupe_core.model.health.finding import EditFix, Finding, Severity, listed, named, short
from cronloupe_core.model.owners import PluginState
from cronloupe_core.model.site_code import SiteCode


def removed_plugins(facts: Facts) -> Iterator[Finding]:
    snapshot, by_hook = facts.snapshot, facts.row.by_hook
    plugins = {
        hook: owner.name
        for hook, events in by_hook.items()
        if (owner := snapshot.owners.of(hook)) and owner.state is PluginState.REMOVED
        if any(not (event.paused or event.problem) for event in events)
    }
    if not plugins:
        return
    hooks, names = tuple(plugins), set(plugins.values())
    lines = (
        f"{short(hook)} has {count(len(by_hook[hook]), 'event')}, and is named after {name}."
        for hook, name in plugins.items()
    )
    who = "a removed plugin" if len(names) == 1 else "removed plugins"
    yield Finding(
        "removed-plugin",
        Severity.NOTICE,
        f"Left by {who} ({named(sorted(names))}): {named(hooks)}",
        (*listed(lines, len(hooks)), _why_removed(snapshot.code)),
        "Delete them, unless the plugin is about to come back. They start cron runs for nothing.",
        hooks=hooks,
        fix=EditFix("Delete leftover events", DeleteHooks(hooks), deletes=True),
        supersedes=("no-callback", "unregistered-schedule"),
    )


def _why_removed(code: SiteCode | None) -> str:
    gone = "The site once had it, and WordPress did not find it at its last look for updates."
    if code is None:
        return f"{gone} Whether other code listens to these hooks was not checked."
    gone = gone if code.plugins is None else "Its files are gone."
    return f"{gone} No code listens to these hooks during a cron run."
