"""Which drafts are saved already, and saving the others with their passwords."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.profile import Profile
from cronloupe_core.fleet.importing.draft import SiteDraft
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_core.store.secrets import KeyringUnavailable, save_secrets
from cronloupe_core.store.validation import InvalidField, validated


class SavedSites:
    """A site is saved if a profile reaches the same tables by the same route and logins."""

    def __init__(self, profiles: Iterable[Profile]) -> None:
        self._names: dict[tuple[object, str], str] = {}
        for profile in profiles:
            # A source that gives no prefix means the database's only site, whatever its prefix.
            for prefix in (profile.prefix, ""):
                self._names.setdefault((_way_in(profile), prefix), profile.name)

    def name_of(self, profile: Profile) -> str | None:
        return self._names.get((_way_in(profile), profile.prefix))


def _way_in(profile: Profile) -> object:
    if profile.wordpress_user:
        return profile.url.lower(), profile.wordpress_user
    if profile.sqlite_file:
        return profile.sqlite_file
    ssh = profile.ssh and replace(profile.ssh, host=profile.ssh.host.lower(), key_file="")
    server = profile.socket or (profile.host.lower(), profile.port)
    # Behind a proxy, the user can decide which server answers.
    return ssh, server, profile.database, profile.user


def why_unsavable(draft: SiteDraft) -> InvalidField | None:
    try:
        validated(draft.profile)
    except InvalidField as error:
        return error
    return None


@dataclass(frozen=True)
class Saved:
    drafts: Sequence[SiteDraft]  # With the profiles as they were stored.
    keyring_problem: str = ""
    without_passwords: Sequence[str] = ()  # The names of the sites that the problem affects.


def save_one(draft: SiteDraft, original: Profile | None = None) -> Saved:
    return _with_secrets([draft], [ProfileStore().save(draft.profile, original)])


def save_many(drafts: Sequence[SiteDraft]) -> Saved:
    return _with_secrets(drafts, ProfileStore().save_all(draft.profile for draft in drafts))


def _with_secrets(drafts: Sequence[SiteDraft], profiles: Sequence[Profile]) -> Saved:
    saved = [replace(d, profile=p) for d, p in zip(drafts, profiles, strict=True)]
    problem, has_keyring, names = "", True, []
    for draft in saved:
        try:
            if has_keyring:  # Each attempt may bring up the keyring's unlock dialog.
                save_secrets(draft.profile, draft.secrets)
                continue
        except (KeyringUnavailable, InvalidInput) as error:
            problem, has_keyring = str(error), isinstance(error, InvalidInput)
        if not _config_holds_secrets(draft):
            names.append(draft.profile.name)
    return Saved(saved, problem if names else "", names)


def _config_holds_secrets(draft: SiteDraft) -> bool:
    from cronloupe_core.fleet.importing.folder import configured_secret

    return all(configured_secret(draft.profile, s) == value for s, value in draft.secrets.items())
