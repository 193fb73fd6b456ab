"""Stands in for a FIDO key: run as OpenSSH's SSH_SK_HELPER, it enrolls and signs."""

import hashlib
import os
import sys

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from paramiko import Message

KIND, SIGN, TOUCHED = "sk-ssh-ed25519@openssh.com", 1, b"\x01"


def plug_in(monkeypatch, folder):
    """Returns a file that gets a line for each touch."""
    helper, touches = folder / "sk-helper", folder / "touches"
    helper.write_text(f'#!/bin/sh\nexec "{sys.executable}" -P "{__file__}" "{touches}"\n')
    helper.chmod(0o755)
    touches.touch()
    monkeypatch.setenv("SSH_SK_HELPER", str(helper))
    return touches


def _answer(request):
    version, job = request.get_byte(), request.get_int()
    request.get_bytes(5)  # How to log.
    reply = Message().add_byte(version).add_int(job)
    if job != SIGN:
        key = Ed25519PrivateKey.generate()
        stub = Message().add_string(KIND).add_string(key.public_key().public_bytes_raw())
        stub.add_string("ssh:").add_byte(TOUCHED).add_string(key.private_bytes_raw())
        return reply.add_string(stub.add_string("").asbytes()).add_string("")
    stub, _provider, data = (
        Message(request.get_binary()),
        request.get_binary(),
        request.get_binary(),
    )
    _kind, _public, application, _flags = *(stub.get_binary() for _ in range(3)), stub.get_byte()
    state = TOUCHED + (1).to_bytes(4)
    signed = hashlib.sha256(application).digest() + state + hashlib.sha256(data).digest()
    signature = Ed25519PrivateKey.from_private_bytes(stub.get_binary()).sign(signed)
    with open(sys.argv[1], "a") as touches:  # noqa: PTH123
        touches.write("touch\n")
    return reply.add_string(Message().add_string(KIND).add_string(signature).asbytes() + state)


if __name__ == "__main__":
    size = int.from_bytes(sys.stdin.buffer.read(4))
    os.write(
        1, Message().add_string(_answer(Message(sys.stdin.buffer.read(size))).asbytes()).asbytes()
    )
