"""cronloupe-cli: finds the command, runs it, and turns every failure into one message."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from cronloupe_core import __version__
from cronloupe_core.base.errors import CronloupeError, InvalidInput
from cronloupe_core.cli.console import Console
from cronloupe_core.cli.line import Line, split, suggestion
from cronloupe_core.cli.line_check import checked
from cronloupe_core.cli.registry import GROUPS, all_commands, commands_of, find_command
from cronloupe_core.cli.spec import PROGRAM, Command
from cronloupe_core.cli.wp_cli_config import with_configured_site


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    if isinstance(sys.stdin, io.TextIOWrapper):
        # Not Windows' code page; and PowerShell may start a pipe with a byte-order mark.
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="surrogateescape")
    # A large row is hundreds of thousands of objects with no cycles to collect.
    gc.set_threshold(1_000_000)
    # A login gets its turn soon while another thread imports.
    sys.setswitchinterval(0.001)
    codes: list[int] = []
    atexit.register(_skip_teardown, codes)  # Registered first, so it runs after all the others.
    codes.append(run(sys.argv[1:]))
    sys.exit(codes[0])


def _skip_teardown(codes: list[int]) -> None:
    """Freeing each module and object takes longer than a small site's queries."""
    if codes:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(codes[0])


def run(arguments: Sequence[str]) -> int:
    line = split(arguments)
    if line.words[:1] == ["help"]:
        line = Line(line.words[1:], {"help": True})
    console = Console()
    command = None
    try:
        command = find_command(line.words)
        return _dispatch(line, command, console) or 0
    except CronloupeError as error:
        console.error(str(error))
    except KeyboardInterrupt:
        console.error("Interrupted.")
    except BrokenPipeError:
        pass  # The reader has all that it wants.
    except Exception as error:
        if line.flag("debug"):
            raise
        console.error(f"Unexpected {type(error).__name__}: {error}. --debug shows where.")
    return command.error_code if command else 1


def _dispatch(line: Line, command: Command | None, console: Console) -> int | None:
    if line.flag("version"):
        console.write(f"Cronloupe {__version__}\n")
    elif command is None or line.flag("help"):
        console.write(_help(line.words, command))
    else:
        from cronloupe_core.cli.context import Context

        line = checked(line, command)
        if any(option.name == "site" for option in command.options):
            line = with_configured_site(line)
        with _debug_log(line), Context(line, console) as context:
            return command.run(context)
    return None


def _debug_log(line: Line) -> AbstractContextManager[None]:
    if not line.flag("debug"):
        return nullcontext()
    from cronloupe_core.base.debug_log import cron_log_to_stderr, debugging_to_stderr

    return cron_log_to_stderr() if line.value("debug") == "cron" else debugging_to_stderr()


def _help(words: list[str], command: Command | None) -> str:
    from cronloupe_core.cli.help import command_help, overview

    if command:
        return command_help(command)
    if not words:
        return overview(all_commands())
    if len(words) == 1 and words[0] in GROUPS:
        return overview(list(commands_of(words[0])), words[0])
    typed = " ".join(words[: 2 if words[0] in GROUPS else 1])
    hint = suggestion(typed, [*GROUPS, *(known.name for known in all_commands())])
    raise InvalidInput(f"'{typed}' is not a command.{hint} See '{PROGRAM} --help'.")
