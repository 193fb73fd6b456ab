"""Failures that only the user can resolve, by deciding whom to trust. Cheap to import."""

from dataclasses import dataclass, replace
from pathlib import Path

from cronloupe_core.base.errors import AccessDenied, StoreFailure
from cronloupe_core.base.profile import Profile, TlsMode


@dataclass(frozen=True)
class Certificate:
    fingerprint: str  # SHA-256, as AB:CD:…
    subject: str
    issuer: str
    expires: str


class InsecureConnection(AccessDenied):
    """No password was sent. The ways out are a tunnel, `trusting` and `unencrypted`."""

    title = "The connection is not secure"

    def __init__(self, message: str, problem: str, certificate: Certificate | None) -> None:
        super().__init__(message)
        self.problem = problem
        self.certificate = certificate  # None: there is none to trust.

    def trusting(self, profile: Profile) -> Profile:
        assert self.certificate
        tls = replace(profile.tls, mode=TlsMode.PINNED, fingerprint=self.certificate.fingerprint)
        return replace(profile, tls=tls)

    def unencrypted(self, profile: Profile) -> Profile:
        return replace(profile, tls=replace(profile.tls, mode=TlsMode.OFF, fingerprint=""))


class ChangedHostKey(AccessDenied):
    title = "The SSH server's key has changed"


class UnknownHostKey(AccessDenied):
    """Show `fingerprint`; if the user agrees, call `approve` and try again."""

    title = "Is this the right SSH server?"

    def __init__(self, host: str, key_type: str, key: str, fingerprint: str, file: Path) -> None:
        super().__init__(
            f"The SSH server {host} is not known yet. Its {key_type} key has the fingerprint "
            f"{fingerprint}. Compare that with what your hosting provider publishes, then approve "
            "it when asked, or connect once with ssh."
        )
        self.host = host
        self.key_type = key_type
        self.fingerprint = fingerprint
        self._file = file
        self._line = f"{host} {key_type} {key}\n"

    def approve(self) -> None:
        path = self._file
        try:
            with path.open("a+", encoding="utf-8") as file:
                file.seek(0)
                known = file.read()
                if self._line not in known:
                    file.write(self._line if known[-1:] in "\n" else "\n" + self._line)
        except OSError as error:
            raise StoreFailure(f"Cannot write {path}: {error.strerror}.") from error
