"""A site as far as a source describes it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.profile import Environment, Profile, Secret, TlsMode
from cronloupe_core.base.text import printable, squeezed


@dataclass(frozen=True)
class SiteDraft:
    profile: Profile
    secrets: Mapping[Secret, str] = field(default_factory=dict, repr=False)
    missing: tuple[str, ...] = ()  # What to ask for, by the source's own names: "DB_PASSWORD".
    notes: tuple[str, ...] = ()  # Sentences that the user should read before saving.


@dataclass(frozen=True)
class Import:
    drafts: tuple[SiteDraft, ...]
    problems: tuple[str, ...] = ()  # One sentence for each row or folder that gave no draft.
    notes: tuple[str, ...] = ()
    # Sites for which the source names a command. Only `with_consent` makes them drafts.
    withheld: tuple[SiteDraft, ...] = ()

    def with_consent(self) -> "Import":
        """Once the user has seen `commands_text` and agreed."""
        return replace(self, drafts=self.drafts + self.withheld, withheld=())

    def without_consent(self) -> "Import":
        left_out = (f"{d.profile.name}: Its command was not allowed." for d in self.withheld)
        return replace(self, problems=(*self.problems, *left_out), withheld=())


def command_of(profile: Profile) -> str:
    """What opening the site would run, unless that is plain `php` in a folder of the machine."""
    # A relative path or a network share can lead to code that came with the file.
    if not profile.ssh and not re.match(r"$|~|/(?![/\\])|[A-Za-z]:[/\\]", profile.path):
        return f"{profile.php_command} (which runs the code in {profile.path})"
    return "" if profile.php_command == "php" else profile.php_command


def commands_text(drafts: Iterable[SiteDraft]) -> str:
    """Each command in full, and where it would run."""
    places: dict[str, list[str]] = {}
    for profile in (draft.profile for draft in drafts):
        where = profile.ssh.host if profile.ssh else "this computer"
        places.setdefault(command_of(profile), []).append(f"{where} ({profile.name[:60]})")
    # A long run of spaces would push the rest of a command out of sight.
    return "\n".join(
        f"{printable(' '.join(command.split()))}\n    on {printable(', '.join(sites[:3]))}"
        + (f" and {len(sites) - 3:,} more" if len(sites) > 3 else "")
        for command, sites in places.items()
    )


YES = ("yes", "y", "true", "1", "x", "on", "ja", "oui", "wahr", "vrai")
NO = ("no", "n", "false", "0", "off", "nein", "non", "falsch", "faux")
_TLS_MODES = {
    TlsMode.AUTO: ("", "auto", "preferred", "prefer"),
    TlsMode.VERIFY: (
        *("verify", "verifyca", "verifyidentity", "verifyfull"),
        *("required", "require", "on", "true", "yes", "1"),
    ),
    TlsMode.PINNED: ("pinned",),
    TlsMode.OFF: ("off", "disabled", "disable", "none", "false", "no", "0"),
}
_ENVIRONMENTS = {
    Environment.NONE: ("", "none"),
    Environment.PRODUCTION: ("production", "prod", "live", "prd"),
    Environment.STAGING: ("staging", "stage", "stg", "test", "testing", "uat", "qa"),
    Environment.DEVELOPMENT: ("development", "dev", "local"),
}


def is_yes(word: str, name: str) -> bool:
    if word.lower() not in YES + NO:
        raise InvalidInput(f"Give {name} as yes or no.")
    return word.lower() in YES


def tls_mode(word: str) -> TlsMode:
    for mode, words in _TLS_MODES.items():
        if squeezed(word) in words:
            return mode
    raise InvalidInput("TLS can be auto, verify, pinned or off.")


def environment(word: str) -> Environment | None:
    return next((tag for tag, words in _ENVIRONMENTS.items() if squeezed(word) in words), None)


def site_name(url: str, *fallbacks: str) -> str:
    """The site's address without its scheme, or else the first fallback that says anything."""
    address = re.sub(r"^(\w+://)?([^/]*@)?", "", url).removeprefix("www.").rstrip("/")
    return printable(next(filter(None, (address, *fallbacks)), ""))


def has_guessed_name(profile: Profile) -> bool:
    """Named after its database or a folder, for want of a domain. The site's title is better."""
    folders = profile.path.replace("\\", "/").split("/")
    # Many hosts call every site's folder the same, and a name that was taken has got a number.
    names = {profile.name, re.sub(r" \d+$", "", profile.name)}
    return "." not in profile.name and bool(names & {profile.database, *folders})
