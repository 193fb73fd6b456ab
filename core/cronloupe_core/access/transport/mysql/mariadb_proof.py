"""Verifies the certificate that MariaDB 11.4 and later make at each start, as their client does.

No authority has signed it. Instead the server's answer to the login holds a digest of the stored
password hash, the challenge and the certificate, which nobody in between could make for their own.
"""

import hashlib
import hmac
import re
from typing import Any

import pymysql

from cronloupe_core.access.transport import tls

_NATIVE, _ED25519 = b"mysql_native_password", b"client_ed25519"


class ProvingLogin(pymysql.Connection):
    """Raises `PinMismatch` for any other certificate, and where the proof cannot be had."""

    _certificate = b""  # While it is unproven.
    _plugin = _NATIVE

    def _request_authentication(self: Any) -> None:
        self.ctx = tls.Handshake(self.ctx.context, self._can_be_proven)
        self._plugin = self._auth_plugin_name.encode()
        super()._request_authentication()  # type: ignore[misc]

    def _can_be_proven(self: Any, certificate: bytes) -> bool:
        self._certificate = certificate
        version = re.search(
            r"(\d+)\.(\d+)\.\d+-.*MariaDB", self.server_version.removeprefix("5.5.5-")
        )
        return bool(
            self.password
            and self._plugin == _NATIVE
            and version
            and (int(version[1]), int(version[2])) >= (11, 4)
            and tls.is_temporary(certificate)
        )

    def _read_packet(self: Any, *args: Any) -> Any:
        packet = super()._read_packet(*args)  # type: ignore[no-untyped-call]
        if self._certificate:
            data = packet.get_all_data()
            if packet.is_auth_switch_request():
                # Any other method would hand the password itself to a server that is unproven.
                self._plugin = data[1:].partition(b"\0")[0]
                if self._plugin not in (_NATIVE, _ED25519):
                    raise tls.PinMismatch(self._certificate)
            elif packet.is_ok_packet() and hmac.compare_digest(data[-65:].lower(), self._proof()):
                self._certificate = b""
            else:
                raise Disproven
        return packet

    def _proof(self: Any) -> bytes:
        if self._plugin == _ED25519:
            from nacl.bindings import crypto_scalarmult_ed25519_base

            stored = crypto_scalarmult_ed25519_base(hashlib.sha512(self.password).digest()[:32])
        else:
            stored = hashlib.sha1(hashlib.sha1(self.password).digest()).digest()
        fingerprint = hashlib.sha256(self._certificate).digest()
        return b"\x01" + hashlib.sha256(stored + self.salt + fingerprint).hexdigest().encode()


class Disproven(Exception):
    """The server took the login, but does not vouch for the certificate that we were shown."""
