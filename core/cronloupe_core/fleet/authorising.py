"""Getting an application password from WordPress's own authorisation page, and giving it back."""

from cronloupe_core.base.errors import CronloupeError
from cronloupe_core.base.profile import Profile, Secrets

STILL_VALID = "Its application password stays valid until you revoke it under Users > Profile."


def revoke_password(profile: Profile, secrets: Secrets) -> None:
    from cronloupe_core.access.https.access import HttpsAccess

    access = HttpsAccess(profile, secrets)
    try:
        if not access.revoke_password():
            raise CronloupeError("WordPress did not revoke it.")
    except CronloupeError as error:
        raise CronloupeError(f"{error} {STILL_VALID}") from error
    finally:
        access.close()
