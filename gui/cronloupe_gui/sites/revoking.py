"""Revoking the application passwords of sites that are being removed."""

from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QWidget

from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.base.profile import Profile, Secrets
from cronloupe_core.base.progress import Progress
from cronloupe_gui.kit.dialogs import Question
from cronloupe_gui.kit.jobs import JobQueue
from cronloupe_gui.kit.messages import Offer


def revoke_passwords(
    parent: QWidget,
    profiles: Sequence[Profile],
    secrets_for: Callable[[Profile], Secrets],
    remove: Callable[[], object],
) -> None:
    """Once a site is removed its password is gone from here, so a failure is asked about first."""
    logins = [(profile, secrets_for(profile)) for profile in profiles]

    def revoke(_: Progress) -> list[str]:
        from cronloupe_core.fleet.authorising import revoke_password

        problems = []
        for profile, secrets in logins:
            try:
                revoke_password(profile, secrets)
            except CronloupeError as error:
                problems.append(f"{profile.name}: {error}")
        return problems

    def done(problems: list[str]) -> None:
        if problems:
            offer = Offer("Remove Anyway", remove)
            Question(
                parent, "A password was not revoked", "\n\n".join(problems[:5]), offer=offer
            ).open()
        else:
            remove()

    JobQueue().submit(parent, revoke, done)
