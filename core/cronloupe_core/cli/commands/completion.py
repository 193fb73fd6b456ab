"""`completion`: scripts for shells, written from the declarations."""

from collections import defaultdict

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.cli.context import Context
from cronloupe_core.cli.registry import all_commands
from cronloupe_core.cli.spec import GLOBAL, PROGRAM, SITE, Command, Option

_SITE_NAMES = f"{PROGRAM} site list --field=name 2>/dev/null"

_BASH = r"""_cronloupe_cli() {
    local line=${COMP_LINE:0:COMP_POINT} typed word path= choices
    local current=${line##* }
    read -ra typed <<< "${line%% *}"
    for word in "${typed[@]:1}"; do
        [[ $word == [-@]* ]] || path+="$word "
    done
    case $path in
%(cases)s
    esac
    local IFS=$'\n'
    choices=${choices// /$IFS}
    COMPREPLY=()
    [[ $current == --site=* ]] && choices=$(%(sites)s | sed 's/^/--site=/')
    for word in $choices; do
        [[ $word == "$current"* && ( $current == -* || $word != -* ) ]] || continue
        if [[ $current == *=* ]]; then
            [[ $word == *= ]] || COMPREPLY+=("$(printf %%q "${word#*=}") ")
        elif [[ $word != *=?* ]]; then
            [[ $word == *= ]] && COMPREPLY+=("$word") || COMPREPLY+=("$word ")
        fi
    done
}
complete -o default -o nospace -F _cronloupe_cli %(program)s
"""
_ZSH = r"""#compdef %(program)s
_cronloupe_cli() {
    local word typed= choices=
    for word in ${words[2,CURRENT-1]}; do
        [[ $word == [-@]* ]] || typed+="$word "
    done
    case $typed in
%(cases)s
    esac
    local -a all=(${=choices})
    case $PREFIX in
        --site=*) compset -P '*='; compadd -- ${(f)"$(%(sites)s)"} ;;
        --*=*) compadd -- ${all:#*=} || { compset -P '*='; _files } ;;
        -*) compadd -- ${${(M)all:#-*}:#*=*}; compadd -S '' -- ${(M)all:#*=} ;;
        *) compadd -- ${all:#-*} || _files ;;
    esac
}
compdef _cronloupe_cli %(program)s
"""
_FISH = r"""function __cronloupe_cli_words
    set -l words (commandline -opc)
    set -e words[1]
    string join -- '' (string match -rv -- '^[-@]' $words)' ' ''
end
complete -c %(program)s -l site -x -a '(%(sites)s)'
%(cases)s
"""


def _spellings(options: tuple[Option, ...]) -> list[str]:
    return [
        f"--{option.name}" if option.is_flag else f"--{option.name}={choice}"
        for option in (*options, *GLOBAL)
        for choice in ("", *option.choices)
    ]


def _next_words(commands: list[Command]) -> dict[str, dict[str, str]]:
    """After the words typed so far: each word that may follow, and what it does."""
    following: dict[str, dict[str, str]] = defaultdict(dict)
    for command in commands:
        group, _, verb = command.name.partition(" ")
        following[""][group] = "" if verb else command.summary
        if verb:
            following[f"{group} "][verb] = command.summary
    return following


def _cases(commands: list[Command]) -> str:
    choices = {f"'{command.name} '*": _spellings(command.options) for command in commands}
    for typed, words in _next_words(commands).items():
        choices[f"'{typed}'"] = [*words, *_spellings(SITE)]
    return "\n".join(
        f"        {key}) choices='{' '.join(words)}' ;;" for key, words in choices.items()
    )


def _fish_lines(commands: list[Command]) -> str:
    def quoted(text: str) -> str:
        return "'{}'".format(text.replace("\\", "\\\\").replace("'", "\\'"))

    def rule(pattern: str, rest: str, about: str) -> str:
        condition = quoted(f'string match -q -- "{pattern}" "$(__cronloupe_cli_words)"')
        return f"complete -c {PROGRAM} -n {condition} {rest} -d {quoted(about)}"

    lines = [
        rule(typed, f"-f -a {word}", about)
        for typed, words in _next_words(commands).items()
        for word, about in words.items()
    ]
    scopes = {f"{command.name} *": (*command.options, *GLOBAL) for command in commands}
    for pattern, options in {"": (*SITE, *GLOBAL), **scopes}.items():
        for option in options:
            values = f" -x -a '{' '.join(option.choices)}'" if option.choices else " -r"
            lines.append(
                rule(pattern, f"-l {option.name}{'' if option.is_flag else values}", option.help)
            )
    return "\n".join(lines)


def _completion(context: Context) -> None:
    shells = {"bash": (_BASH, _cases), "zsh": (_ZSH, _cases), "fish": (_FISH, _fish_lines)}
    name = context.line.words[0]
    if name not in shells:
        raise InvalidInput(f"There is no completion for '{name}'. Choose bash, zsh or fish.")
    template, cases = shells[name]
    parts = {"program": PROGRAM, "sites": _SITE_NAMES, "cases": cases(all_commands())}
    context.console.write(template % parts)


COMMANDS = (
    Command(
        "completion",
        "Print a completion script for bash, zsh or fish.",
        _completion,
        "SHELL",
        examples=(
            f"completion bash > ~/.local/share/bash-completion/completions/{PROGRAM}",
            f"completion zsh > ~/.{PROGRAM}.zsh  # and source it from ~/.zshrc, after compinit",
            f"completion fish > ~/.config/fish/completions/{PROGRAM}.fish",
        ),
    ),
)
