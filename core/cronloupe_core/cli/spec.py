"""Commands and options as data. Parsing, help and completion all read these."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cronloupe_core.cli.context import Context

PROGRAM = "cronloupe-cli"


@dataclass(frozen=True)
class Option:
    name: str
    help: str
    value: str = ""  # What help shows after the "=". Empty, and without choices: a flag.
    choices: tuple[str, ...] = ()

    @property
    def is_flag(self) -> bool:
        return not (self.value or self.choices)


@dataclass(frozen=True)
class Command:
    name: str  # Its words, such as "event list".
    summary: str
    run: "Callable[[Context], int | None]"  # May return an exit code.
    arguments: str = ""  # As in "HOOK [WHEN]" or "[HOOK...]"; their number is checked.
    options: tuple[Option, ...] = ()
    examples: tuple[str, ...] = ()  # Without the program's name.
    details: str = ""
    other_options: Option | None = None  # Describes undeclared options, where any are taken.
    error_code: int = 1


GLOBAL = (
    Option("help", "Show help for a command."),
    Option("version", "Show the version."),
    Option("quiet", "Print only results and errors."),
    Option("debug", "Log each step to standard error, without passwords or a site's data."),
)
SITE = (
    Option("site", "A saved site. @NAME does the same.", "NAME"),
    Option("all-sites", "Every saved site."),
    Option(
        "db",
        "mysql://user@host:port/name or sqlite:///file. The password comes from "
        "CRONLOUPE_DB_PASSWORD.",
        "URL",
    ),
    Option(
        "wp",
        "https://USER@SITE, through the companion. The application password comes from "
        "CRONLOUPE_WP_PASSWORD.",
        "URL",
    ),
    Option("prefix", "The table prefix, where a database holds several sites.", "PREFIX"),
    Option("path", "A WordPress folder; by default the current one.", "DIR"),
    Option("ssh", "A WordPress folder on a server: user@host:port/path.", "TARGET"),
    Option("php", "The command that starts PHP in that folder.", "COMMAND"),
    Option("demo", "The sample shop, or with --site or --all-sites the other sample sites."),
    Option("url", "One site of a multisite network.", "URL"),
    Option("network", "Every site of a multisite network."),
    Option("object-cache", "'none' if the site has none, or its redis:// URL.", "CACHE"),
    Option("scheduler", "What holds its events, if unclear.", choices=("wp-cron", "cavalcade")),
)
GROUP = Option("group", "Every saved site of this group.", "NAME")
DRY_RUN = Option("dry-run", "Show what would change, and change nothing.")
YES = Option("yes", "Do not ask first.")
NOTE = Option(
    "note", "Why. It is kept with the change, and the companion shows it to colleagues.", "TEXT"
)
WRITE = (
    DRY_RUN,
    NOTE,
    Option("wait", "How long to wait for a running cron, and for confirmation (15).", "SECONDS"),
    Option("anyway", "Write even if the cron lock cannot be had."),
    YES,
)
LIST = (
    Option("fields", "The fields to show, separated by commas.", "FIELDS"),
    Option("field", "Print only this field's values.", "FIELD"),
    Option("format", "How to print.", choices=("table", "csv", "ids", "json", "count", "yaml")),
)
FILTERS = Option("<field>", "Show only rows whose field has this value.", "VALUE")
