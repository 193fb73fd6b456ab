"""Finding actions by their plugin, which the queue's tables do not hold."""

from collections.abc import Callable, Collection
from dataclasses import replace

from cronloupe_core.model.owners import Owners
from cronloupe_core.model.queue.action import ActionFilter, QueueQueries


def with_plugin_hooks(
    wanted: ActionFilter, queue: QueueQueries, owners_of: Callable[[Collection[str]], Owners]
) -> ActionFilter:
    """The filter, with the plugins that it names or searches for spelled out as their hooks."""
    words = wanted.search.strip().casefold()
    if not (wanted.plugin or words):
        return wanted
    hooks = queue.hooks()
    owners = owners_of(hooks)
    owned = [(hook, owner) for hook in hooks if (owner := owners.of(hook))]
    # A number is an id, even where a plugin has it in its name.
    is_name = bool(words) and not words.isdecimal()
    return replace(
        wanted,
        plugin_hooks=tuple(hook for hook, owner in owned if owner.is_called(wanted.plugin)),
        search_hooks=tuple(hook for hook, o in owned if is_name and words in o.name.casefold()),
    )
