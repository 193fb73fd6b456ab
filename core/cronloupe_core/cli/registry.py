"""Where each command is declared. A file is imported only when one of its commands is wanted."""

from collections.abc import Iterator
from importlib import import_module

from cronloupe_core.cli.spec import Command

# A command's first word, and the files in commands/ whose COMMANDS start with it.
GROUPS: dict[str, tuple[str, ...]] = {
    "event": (
        "event_list",
        "event_change",
        "event_run",
        "event_pause",
        "event_files",
        "event_jobs",
        "repair",
    ),
    "schedule": ("schedule",),
    "lock": ("lock",),
    "action": ("action",),
    "check": ("check",),
    "fix": ("check",),
    "snooze": ("snooze",),
    "repair": ("repair",),
    "test": ("spawn",),
    "crontab": ("crontab",),
    "history": ("costs", "history"),
    "companion": ("companion",),
    "compare": ("compare",),
    "silence": ("silence",),
    "expect": ("expect",),
    "alerts": ("alerts",),
    "report": ("report",),
    "undo": ("undo",),
    "site": ("site",),
    "doctor": ("doctor",),
    "completion": ("completion",),
}


def commands_of(group: str) -> Iterator[Command]:
    for name in GROUPS.get(group, ()):
        for command in import_module(f"cronloupe_core.cli.commands.{name}").COMMANDS:
            if command.name.partition(" ")[0] == group:
                yield command


def all_commands() -> list[Command]:
    return [command for group in GROUPS for command in commands_of(group)]


def find_command(words: list[str]) -> Command | None:
    for command in commands_of(words[0] if words else ""):
        if words[: command.name.count(" ") + 1] == command.name.split():
            return command
    return None
