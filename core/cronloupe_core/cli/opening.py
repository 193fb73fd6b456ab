"""From a target to a connected site, asking on the way whom to trust."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from cronloupe_core.base.profile import Secret, Secrets
from cronloupe_core.base.trust import InsecureConnection, UnknownHostKey
from cronloupe_core.cli.console import Console
from cronloupe_core.cli.targets import Target
from cronloupe_core.fleet.fleet import Fleet
from cronloupe_core.store.secrets import SiteSecrets, prepare_keyring

if TYPE_CHECKING:
    from cronloupe_core.site import Site

T = TypeVar("T")


def secrets_of(target: Target, console: Console) -> Secrets:
    def from_site(secret: Secret, secrets: Secrets) -> str | None:
        """A server seldom has a keyring, but it has the site's wp-config.php."""
        if not (target.saved and target.profile.path):
            return None
        from cronloupe_core.fleet.importing.folder import configured_secret

        return configured_secret(target.profile, secret, secrets)

    return SiteSecrets(
        target.profile, console.ask_secret, target.known, saved=target.saved, from_site=from_site
    )


def connect(fleet: Fleet, target: Target, console: Console) -> "Site":
    secrets = secrets_of(target, console)
    console.status("Connecting")
    ahead = prepare_keyring if target.saved else None
    trusting_host(console, lambda: fleet.log_in(target.profile, secrets, ahead))
    site = fleet.open(target.profile, secrets)
    try:
        trusting_host(console, site.connect)
    except InsecureConnection as error:
        fleet.release(site)
        if not (found := error.certificate) or not console.confirm(
            f"{error.problem}\nSubject: {found.subject}\nIssuer: {found.issuer}\n"
            f"SHA-256: {found.fingerprint}\nTrust this certificate?"
        ):
            raise
        profile = error.trusting(target.profile)
        if target.saved:
            from cronloupe_core.store.profiles import ProfileStore

            ProfileStore().update(profile.id, tls=profile.tls)
        return connect(fleet, replace(target, profile=profile), console)
    except BaseException:
        fleet.release(site)
        raise
    return site


def trusting_host(console: Console, act: Callable[[], T]) -> T:
    """Asks about each unknown SSH server on the way, as ssh does."""
    while True:
        try:
            return act()
        except UnknownHostKey as error:
            if not console.confirm(
                f"The SSH server {error.host} is not known yet. Its {error.key_type} key has "
                f"the fingerprint {error.fingerprint}. Trust it?"
            ):
                raise
            error.approve()
