"""The messages of an SSH login (RFC 4252 and 4256).

paramiko's own asks for the service anew with each attempt, at which some gateways hang up. It also
cannot ask about a key without signing, which costs a touch or a passphrase.
"""

import contextlib
import queue
from collections.abc import Callable
from functools import partial

import paramiko
from paramiko import Message, common

from cronloupe_core.access.transport.ssh.keys import CERTIFICATE, UserKey, key_type
from cronloupe_core.access.transport.ssh.transport import FAILURES, Transport
from cronloupe_core.base.errors import Unreachable
from cronloupe_core.base.text import to_bytes, to_text

AUTH_SECONDS = 20
# The server may be waiting for an approval on the user's phone.
APPROVAL_SECONDS = 120
_MAX_QUESTION_ROUNDS = 10
_GO_ON = common.MSG_USERAUTH_PK_OK  # Also the number of a question, and of an expired password.


class HungUp(Exception):
    pass


class UserAuth:
    """Each attempt tells whether it was accepted, if only as one of several steps."""

    def __init__(self, transport: Transport, user: str) -> None:
        self.methods: list[str] | None = None  # That can continue. Known after the first refusal.
        self.replies = 0
        self._transport, self._user = transport, user
        self._is_done = self._has_begun = False
        self._inbox: queue.SimpleQueue[tuple[int, Message] | None] = queue.SimpleQueue()
        kinds = (common.MSG_USERAUTH_FAILURE, common.MSG_USERAUTH_SUCCESS, _GO_ON)
        self._handler_table: dict[int, Callable[[Message], object]] = {
            common.MSG_SERVICE_ACCEPT: lambda _: None,
            common.MSG_USERAUTH_BANNER: lambda banner: transport.note(banner.get_binary()),
            **{kind: partial(self._receive, kind) for kind in kinds},
        }
        transport.auth_handler = self  # type: ignore[assignment]

    def is_authenticated(self) -> bool:
        return self._is_done

    def abort(self) -> None:
        self._inbox.put(None)

    def none(self) -> bool:
        return self._passed(*self._exchange(self._request("none"), APPROVAL_SECONDS))

    def password(self, password: str) -> bool:
        request = self._request("password").add_boolean(False).add_string(to_bytes(password))
        return self._passed(*self._exchange(request, APPROVAL_SECONDS))

    def would_take(self, identity: UserKey, algorithm: str) -> bool:
        kind, reply = self._exchange(self._key_request(identity, algorithm, False))
        return kind == _GO_ON or self._passed(kind, reply)

    def key(self, identity: UserKey, algorithm: str) -> bool | None:
        """None if the key would not sign."""
        request = self._key_request(identity, algorithm, True)
        session = Message().add_string(self._transport.session_id or b"").asbytes()
        if signature := identity.signer.sign(session + request.asbytes(), algorithm):
            return self._passed(*self._exchange(request.add_string(signature)))
        return None

    def interactive(self, answer: Callable[[str, str], str | None]) -> bool:
        """`answer` gets the server's introduction and one question. None gives up."""
        kind, reply = self._exchange(
            self._request("keyboard-interactive").add_string("").add_string("")
        )
        for _ in range(_MAX_QUESTION_ROUNDS):
            if kind != _GO_ON:
                break
            name, instruction, _language = (to_text(reply.get_binary()) for _ in range(3))
            count = reply.get_int()
            response = Message().add_byte(common.cMSG_USERAUTH_INFO_RESPONSE).add_int(count)
            for _ in range(count):
                question, _echo = to_text(reply.get_binary()), reply.get_boolean()
                if (text := answer(f"{name} {instruction}", question)) is None:
                    return False
                response.add_string(to_bytes(text))
            kind, reply = self._exchange(response, APPROVAL_SECONDS)
        return self._passed(kind, reply)

    def _request(self, method: str) -> Message:
        request = Message().add_byte(common.cMSG_USERAUTH_REQUEST).add_string(self._user)
        return request.add_string("ssh-connection").add_string(method)

    def _key_request(self, identity: UserKey, algorithm: str, is_signed: bool) -> Message:
        if key_type(identity.public).endswith(CERTIFICATE):
            algorithm = algorithm.removesuffix("@openssh.com") + CERTIFICATE
        request = self._request("publickey").add_boolean(is_signed)
        return request.add_string(algorithm).add_string(identity.public)

    def _exchange(self, request: Message, seconds: float | None = None) -> tuple[int, Message]:
        with contextlib.suppress(*FAILURES):
            if not self._has_begun:  # Its answer need not be waited for.
                self._has_begun = True
                service = Message().add_byte(common.cMSG_SERVICE_REQUEST).add_string("ssh-userauth")
                self._transport._send_user_message(service)
            self._transport._send_user_message(request)
        if not self._transport.is_active():
            self.abort()
        try:
            reply = self._inbox.get(timeout=seconds or AUTH_SECONDS)
        except queue.Empty:
            raise Unreachable(
                "The SSH server stopped answering during the login. Try again."
            ) from None
        if reply is None:
            raise HungUp
        self.replies += 1
        return reply

    def _receive(self, kind: int, message: paramiko.Message) -> None:
        if kind == common.MSG_USERAUTH_SUCCESS:
            self._is_done = True
            self._transport._auth_trigger()  # type: ignore[attr-defined]
        self._inbox.put((kind, message))

    def _passed(self, kind: int, reply: Message) -> bool:
        if kind == common.MSG_USERAUTH_FAILURE:
            self.methods = reply.get_list()
            return reply.get_boolean()
        return self._is_done
