"""Stands in for the login of MariaDB 11.4, which vouches for a certificate of its own making."""

import contextlib
import hashlib
import os
import socket
import ssl
import struct
import threading

from nacl.bindings import crypto_scalarmult_ed25519_base

from tests.lab.certificates import make_certificates
from tests.lab.process import Resource

NATIVE = b"mysql_native_password"


class MariaDB11(Resource):
    """Takes any login. `intercepted` has it vouch for another certificate than it shows."""

    host = "127.0.0.1"

    def __init__(self, password, plugin=NATIVE, version="11.4.5", intercepted=False):
        super().__init__()
        self.heard = []  # All that clients have said inside TLS.
        self._password, self._plugin = password.encode(), plugin
        self._version, self._intercepted = version, intercepted
        self.restart()
        listener = self.cleanup.enter_context(socket.create_server((self.host, 0)))
        self.cleanup.callback(listener.shutdown, socket.SHUT_RDWR)
        self.port = listener.getsockname()[1]
        threading.Thread(target=self._serve, args=(listener,), daemon=True).start()

    def restart(self):
        self._made = make_certificates(self.folder, ["MariaDB Server"], issuer="MariaDB Server")

    def _serve(self, listener):
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as peer, contextlib.suppress(OSError, IndexError):
                    self._log_in(peer)

    def _log_in(self, peer):
        challenge = os.urandom(10).hex().encode()
        abilities = struct.pack("<HBHHB10x", 0xFFFE, 45, 2, 0x81FF, 21)
        start = f"\n{self._version}-MariaDB\0".encode() + b"\1\0\0\0" + challenge[:8] + b"\0"
        _send(peer, 0, start + abilities + challenge[8:] + b"\0" + NATIVE + b"\0")
        _receive(peer)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self._made.cert_file, self._made.key_file)
        with context.wrap_socket(peer, server_side=True) as secured:
            number, said = _receive(secured)
            self.heard.append(said)
            stored = hashlib.sha1(hashlib.sha1(self._password).digest()).digest()
            if self._plugin != NATIVE:
                _send(secured, number + 1, b"\xfe" + self._plugin + b"\0" + os.urandom(32))
                number, said = _receive(secured)
                self.heard.append(said)
                stored = crypto_scalarmult_ed25519_base(
                    hashlib.sha512(self._password).digest()[:32]
                )
            own = os.urandom(32) if self._intercepted else bytes.fromhex(self._made.fingerprint)
            proof = hashlib.sha256(stored + challenge + own).hexdigest().upper()
            _send(secured, number + 1, b"\0\0\0\2\0\0\0A\1" + proof.encode())
            self.heard.append(_receive(secured)[1])


def _send(peer, number, data):
    peer.sendall(len(data).to_bytes(3, "little") + bytes([number]) + data)


def _receive(peer):
    header = peer.recv(4)
    return header[3], peer.recv(int.from_bytes(header[:3], "little"))
