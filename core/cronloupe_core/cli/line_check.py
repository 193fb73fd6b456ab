"""Checks a command line against the declaration of its command."""

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.cli.line import Line, suggestion
from cronloupe_core.cli.spec import GLOBAL, GROUP, PROGRAM, Command, Option

# WP-CLI's own options, as crontab lines carry them. They must never become a hook's arguments.
_IGNORED = frozenset(
    ("allow-root", "color", "context", "skip-packages", "skip-plugins", "skip-themes", "user")
)
_UNSUPPORTED = frozenset(("exec", "http", "prompt", "require"))


def checked(line: Line, command: Command) -> Line:
    """Returns the line without the command's own words."""
    declared = {option.name: option for option in (*GLOBAL, *command.options)}
    result = Line(line.words[len(command.name.split()) :])
    if "site" in declared:
        result.options |= _site_named(line)
    else:
        result.words[:0] = line.aliases
    for name, value in line.options.items():
        if name in declared:
            result.options[name] = _checked_value(declared[name], value)
        elif name in _UNSUPPORTED:
            raise InvalidInput(f"WP-CLI's --{name} has no counterpart here. Leave it out.")
        elif name in _IGNORED:
            continue
        elif command.other_options:
            result.others[name] = value
        else:
            hint = suggestion(f"--{name}", (f"--{known}" for known in declared))
            raise InvalidInput(f"Unknown --{name} parameter.{hint or _see_help(command)}")
    _check_count(result.words, command)
    if GROUP in command.options and "group" in result.options:
        result.refuse_beside("group", "site", "db", "wp", "path", "ssh", "url", "prefix")
        result.site_group, result.options["all-sites"] = result.value("group"), True
    return result


def _site_named(line: Line) -> dict[str, str | bool]:
    if not line.aliases:
        return {}
    named = [*dict.fromkeys(line.aliases), *(["--site"] if "site" in line.options else [])]
    if len(named) > 1:
        raise InvalidInput(
            f"Please use either {named[0]} or {named[1]}. An argument that starts with @ and is "
            "no site goes after '--'."
        )
    return {"all-sites": True} if named == ["@all"] else {"site": named[0]}


def _checked_value(option: Option, value: str | bool) -> str | bool:
    if option.is_flag:
        word = str(value).lower()
        if word in ("false", "no", "0", ""):
            return False
        if word in ("true", "yes", "1"):
            return True
        if option.name == "debug":  # One of WP-CLI's groups.
            return word
        raise InvalidInput(f"--{option.name} takes no value.")
    if not isinstance(value, str):
        example = option.value or option.choices[0]
        raise InvalidInput(f"--{option.name} needs a value, as in --{option.name}={example}.")
    if option.choices and value.lower() not in option.choices:
        raise InvalidInput(
            f"Invalid value specified for '{option.name}'. Use {', '.join(option.choices)}."
        )
    return value.lower() if option.choices else value


def _check_count(words: list[str], command: Command) -> None:
    names = command.arguments.split()
    required = [name for name in names if not name.startswith("[")]
    if len(words) < len(required):
        raise InvalidInput(
            f"Missing {required[len(words)]}. Usage: {PROGRAM} {command.name} {command.arguments}"
        )
    if len(words) > len(names) and "..." not in command.arguments:
        raise InvalidInput(
            f"Too many positional arguments: {' '.join(words[len(names) :])}."
            f"{' Put quotes around a value with spaces.' if names else _see_help(command)}"
        )


def _see_help(command: Command) -> str:
    return f" See '{PROGRAM} {command.name} --help'."
