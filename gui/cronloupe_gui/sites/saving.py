"""Saving profiles with their passwords. All of it runs in the workspace's store lane."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.base.profile import Profile
from cronloupe_core.fleet.importing.draft import SiteDraft
from cronloupe_core.store.profiles import ProfileStore
from cronloupe_core.store.secrets import save_secrets


@dataclass(frozen=True)
class Saved:
    drafts: Sequence[SiteDraft]  # With the profiles as they were stored.
    keyring_problem: str = ""


def save_one(draft: SiteDraft, original: Profile | None) -> Saved:
    return _with_secrets([draft], [ProfileStore().save(draft.profile, original)])


def save_many(drafts: Sequence[SiteDraft]) -> Saved:
    return _with_secrets(drafts, ProfileStore().save_all(draft.profile for draft in drafts))


def _with_secrets(drafts: Sequence[SiteDraft], profiles: Sequence[Profile]) -> Saved:
    saved = [replace(d, profile=p) for d, p in zip(drafts, profiles, strict=True)]
    try:
        for draft in saved:
            save_secrets(draft.profile, draft.secrets)
    except CronloupeError as error:
        return Saved(saved, str(error))
    return Saved(saved)
