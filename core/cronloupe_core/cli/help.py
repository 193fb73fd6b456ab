"""--help, written from the declarations."""

import shutil
import textwrap
from collections.abc import Iterable, Sequence

from cronloupe_core.cli.spec import GLOBAL, PROGRAM, SITE, WRITE, Command, Option

_ABOUT = (
    "See and manage the cron events, schedules and locks of WordPress sites. It takes the words "
    "and flags of 'wp cron', and installs nothing on the site."
)
_EXAMPLES = (
    "--demo event list",
    "--path=/var/www/html event run --due-now",
    "--db=mysql://user@db.example.org/shop event list --format=json",
    "event schedule --help",
)


def overview(commands: Sequence[Command], group: str = "") -> str:
    return _page(
        f"Usage: {PROGRAM} {f'{group} ' if group else ''}COMMAND [OPTIONS]",
        "" if group else _paragraphs(_ABOUT),
        _section("Commands", [(command.name, command.summary) for command in commands]),
        "" if group else _options("Choosing the site", SITE),
        "" if group else _options("Options", GLOBAL),
        _examples(
            [e for command in commands for e in command.examples[:1]] if group else _EXAMPLES
        ),
    )


def command_help(command: Command) -> str:
    own = [option for option in command.options if option not in (*SITE, *WRITE)]
    return _page(
        " ".join(f"Usage: {PROGRAM} {command.name} {command.arguments} [OPTIONS]".split()),
        _paragraphs(f"{command.summary}\n\n{command.details}"),
        _options("Options", [*own, *filter(None, [command.other_options])]),
        _options("Steering the change", [option for option in WRITE if option in command.options]),
        _options("Choosing the site", [option for option in SITE if option in command.options]),
        _examples(command.examples),
    )


def _page(*parts: str) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"


def _width() -> int:
    return max(60, min(shutil.get_terminal_size().columns - 1, 100))


def _paragraphs(text: str) -> str:
    return "\n\n".join(textwrap.fill(part, _width()) for part in text.strip().split("\n\n"))


def _options(title: str, options: Iterable[Option]) -> str:
    rows = []
    for option in options:
        value = option.value or ("CHOICE" if option.choices else "")
        choices = f" One of {', '.join(option.choices)}." if option.choices else ""
        rows.append((f"--{option.name}={value}".rstrip("="), option.help + choices))
    return _section(title, rows)


def _section(title: str, rows: Sequence[tuple[str, str]]) -> str:
    if not rows:
        return ""
    size = max(len(name) for name, _ in rows) + 4
    lines = (
        textwrap.fill(
            text, _width(), initial_indent=f"  {name}".ljust(size), subsequent_indent=" " * size
        )
        for name, text in rows
    )
    return "\n".join([f"{title}:", *lines])


def _examples(examples: Sequence[str]) -> str:
    lines = [f"  {PROGRAM} {example}" for example in examples]
    return "\n".join(["Examples:", *lines]) if lines else ""
