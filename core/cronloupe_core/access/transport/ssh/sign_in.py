"""Proving who we are to an SSH server. The user is asked only when nothing at hand works."""

import contextlib
import re
from collections.abc import Callable, Iterator
from functools import cached_property

from cronloupe_core.access.transport.ssh import keys
from cronloupe_core.access.transport.ssh.keys import (
    CERTIFICATE,
    KeyFile,
    UnusableKey,
    UserKey,
    key_type,
)
from cronloupe_core.access.transport.ssh.route import Hop
from cronloupe_core.access.transport.ssh.transport import Transport
from cronloupe_core.access.transport.ssh.userauth import HungUp, UserAuth
from cronloupe_core.base.debug_log import log
from cronloupe_core.base.errors import AccessDenied, Unreachable
from cronloupe_core.base.profile import Secret, Secrets
from cronloupe_core.base.text import printable

# A server hangs up after a few wrong keys, or while the user is typing.
MAX_DIALS = 3
MAX_STEPS = 5

_KEY, _PASSWORD, _QUESTIONS = "publickey", "password", "keyboard-interactive"
_ASKS_FOR_A_CODE = re.compile(
    r"code|otp|one.?time|token|verif|factor|2fa|mfa|yubi|duo|\bpin\b|response", re.IGNORECASE
)


class SignIn:
    """With `may_ask` off, the user is left alone, and no refusal counts against a saved secret."""

    def __init__(
        self, hop: Hop, secrets: Secrets, dial: Callable[[], Transport], may_ask: bool = True
    ) -> None:
        self._hop, self._secrets, self._dial, self._may_ask = hop, secrets, dial, may_ask
        self._cleanup = contextlib.ExitStack()
        self._findings: list[str] = []
        self._tried: set[object] = set()  # Keys, and pairs of a purpose and a secret.
        self._trying: object = None

    def run(self) -> Transport:
        with self._cleanup:
            for _ in range(MAX_DIALS):
                transport = self._transport = self._dial()
                self._auth = UserAuth(transport, self._hop.user)
                self._passed: set[object] = set()
                self._wanted: dict[UserKey, str] = {}  # Keys that the server would take.
                with contextlib.ExitStack() as on_failure, contextlib.suppress(HungUp):
                    on_failure.callback(transport.close)
                    self._take_steps()
                    on_failure.pop_all()
                    log.debug("SSH login to %s: accepted", self._hop)
                    return transport
                if not self._auth.replies and self._trying in self._tried:
                    continue  # That attempt alone made it hang up.
                if not self._auth.replies:
                    break
                self._tried.discard(self._trying)
        advice = "Name the right key file, or close other connections to it, and try again."
        raise (AccessDenied if self._auth.replies else Unreachable)(
            f"The SSH server {self._hop} hung up during the login.{transport.last_words} {advice}"
        )

    def _take_steps(self) -> None:
        for _ in range(MAX_STEPS):
            if not any(self._attempts()):
                break
            if self._auth.is_authenticated():
                return
            self._passed.add(self._trying)
            self._tried, self._findings = set(), ["It wants a second step."]
        raise AccessDenied(self._failure())

    def _attempts(self) -> Iterator[bool]:
        yield from (self._offer(each) for each in self._identities if not each.locked_file)
        if self._auth.methods is None:
            yield self._auth.none()
        for asking in (False, True) if self._may_ask else (False,):
            yield from (self._unlock(each, asking) for each in self._identities if each.locked_file)
            yield from self._passwords(asking)
        if not self._passed and self._tried:
            with contextlib.suppress(HungUp):
                yield self._auth.none()  # Some gateways know the user by the network.

    @cached_property
    def _identities(self) -> list[UserKey]:
        return keys.identities(self._hop, self._cleanup, self._findings)

    def _allows(self, method: str) -> bool:
        return self._auth.methods is None or method in self._auth.methods

    def _is_new(self, attempt: object) -> bool:
        if attempt in self._tried or attempt in self._passed:
            return False
        self._tried.add(attempt)
        self._trying = attempt
        return True

    def _offer(self, identity: UserKey) -> bool:
        if not (self._allows(_KEY) and self._is_new(identity)):
            return False
        signer, accepted = identity.signer, None
        if isinstance(signer, KeyFile) and signer.is_at_hand:
            accepted = any(self._auth.key(identity, each) for each in self._algorithms(identity))
        elif algorithm := self._wanted_as(identity):
            try:
                accepted = self._auth.is_authenticated() or self._auth.key(identity, algorithm)
            except UnusableKey as problem:
                self._findings.append(str(problem))
            if accepted is None:
                self._findings.append("Your agent or hardware key did not sign. Is it unlocked?")
        log.debug("SSH key (%s) for %s: %s", key_type(identity.public), self._hop, accepted)
        if accepted is False or (accepted is None and identity not in self._wanted):
            self._findings.insert(0, "It accepted none of your keys.")
        return bool(accepted)

    def _wanted_as(self, identity: UserKey) -> str | None:
        """The signature algorithm with which the server would take the key."""
        if identity not in self._wanted:
            for algorithm in self._algorithms(identity):
                if self._auth.would_take(identity, algorithm):
                    self._wanted[identity] = algorithm
                    break
        return self._wanted.get(identity)

    def _algorithms(self, identity: UserKey) -> Iterator[str]:
        kind = key_type(identity.public)
        kind = kind.replace(CERTIFICATE, "@openssh.com" if kind.startswith("sk-") else "")
        yield "rsa-sha2-512" if kind == "ssh-rsa" else kind
        # The server's own list has come by now. Waiting for it would have cost a round trip.
        known = self._transport.server_extensions.get("server-sig-algs", b"")
        if kind == "ssh-rsa" and b"rsa-sha2-512" not in known:
            if b"rsa-sha2-256" in known:
                yield "rsa-sha2-256"
            elif self._hop.allows_sha1:
                yield "ssh-rsa"

    def _unlock(self, identity: UserKey, asking: bool) -> bool:
        """The passphrase is asked for only once the server has said that it would take the key."""
        file = identity.locked_file
        if not file or not self._allows(_KEY) or identity in self._tried:
            return False
        if identity.public and not self._wanted_as(identity):
            self._tried.add(identity)
            self._findings.insert(0, "It accepted none of your keys.")
            return False
        passphrase = self._secret(Secret.SSH_PASSPHRASE, asking)
        if not passphrase and (asking or not self._may_ask):
            self._findings.append(f"The key {file.path} needs its passphrase.")
        if not (passphrase and self._is_new((file, passphrase))):
            return False
        try:
            if file.open(passphrase):
                return any(self._offer(each) for each in self._identities if each.signer is file)
        except UnusableKey as problem:
            self._tried.add(identity)
            self._findings.append(str(problem))
        else:
            self._turned_down(Secret.SSH_PASSPHRASE, f"The passphrase does not open {file.path}.")
        return False

    def _passwords(self, asking: bool) -> Iterator[bool]:
        """A saved password goes the quicker way first. Only questions can bring in a code."""
        self._sent_password = False
        for method in (_QUESTIONS, _PASSWORD) if asking else (_PASSWORD, _QUESTIONS):
            if not self._allows(method) or (asking and self._sent_password):
                continue
            if method == _PASSWORD and (password := self._password(method, asking)):
                yield self._auth.password(password)
            elif method == _QUESTIONS and (asking or self._saved_password()):
                yield self._answer_questions(asking)
        if self._sent_password:
            self._turned_down(self._password_secret, "The password was not accepted.")

    def _answer_questions(self, asking: bool) -> bool:
        may_want_password = True
        codes: list[str | None] = []

        def answer(introduction: str, question: str) -> str | None:
            nonlocal may_want_password
            bare = question.replace(self._hop.user, "").replace(self._hop.host, "")
            if may_want_password and not _ASKS_FOR_A_CODE.search(bare):
                may_want_password = False
                return self._password(_QUESTIONS, asking)
            if not self._is_new((_QUESTIONS, question, len(codes))):
                return None
            words = printable(" ".join(f"{introduction} {question}".split())[-300:])
            codes.append(self._ask(f'The SSH server {self._hop} asks: "{words}"'))
            if codes[-1] is None:
                self._sent_password = False  # So it was not judged.
                self._findings.append(f'It asks "{words}", which takes a terminal or the app.')
            return codes[-1]

        accepted = self._auth.interactive(answer)
        if not accepted and codes and codes[-1] is not None:
            self._findings.append("The one-time code was not accepted.")
        return accepted

    @property
    def _password_secret(self) -> Secret | None:
        """No server is shown another's password, so only the first jump host can have one saved."""
        if not self._hop.is_jump:
            return Secret.SSH_PASSWORD
        return None if self._hop.jump else Secret.SSH_JUMP_PASSWORD

    def _saved_password(self) -> str | None:
        return self._password_secret and self._secret(self._password_secret, asking=False)

    def _password(self, method: str, asking: bool) -> str | None:
        if secret := self._password_secret:
            password = self._secret(secret, asking)
        else:
            password = self._ask(f"The jump host {self._hop} wants its password.") if asking else ""
        if not (password and self._is_new((method, password))):
            return None
        log.debug("SSH password for %s", self._hop)
        self._sent_password = True
        return password

    def _secret(self, secret: Secret, asking: bool) -> str | None:
        return self._secrets(secret) if asking else self._secrets.without_asking(secret)

    def _ask(self, question: str) -> str | None:
        return self._secrets.answer(question) if self._may_ask else None

    def _turned_down(self, secret: Secret | None, finding: str) -> None:
        if secret and self._may_ask:
            self._secrets.forget(secret)
        self._findings.append(finding)

    def _failure(self) -> str:
        methods = self._auth.methods or []
        if {_PASSWORD, _QUESTIONS} & set(methods):
            way_out = "Check the user name, and give its key file or password."
        elif _KEY in methods:
            way_out = "Check the user name, and choose its key file or load it into your agent."
        else:
            way_out = f"It takes only {printable(', '.join(methods))}, which Cronloupe cannot do."
        server = f"the jump host {self._hop}" if self._hop.is_jump else self._hop
        findings = "".join(f" {finding}" for finding in dict.fromkeys(self._findings))
        return (
            f"Cannot log in to {server} over SSH.{findings}{self._transport.last_words} {way_out}"
        )
