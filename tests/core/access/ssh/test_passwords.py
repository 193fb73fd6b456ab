import pytest

from cronloupe_core.base.debug_log import debugging_to_stderr
from cronloupe_core.base.errors import AccessDenied
from cronloupe_core.base.profile import Profile, Secret
from cronloupe_core.store.secrets import SiteSecrets
from tests.lab.sshd import Gateway, make_key

CODE = {"Verification code: ": "123456"}


@pytest.fixture
def gateway(closing, dot_ssh):
    return lambda *steps, **options: closing(Gateway(*steps, **options)).trust(dot_ssh)


class User:
    """Answers prompts in turn, and keeps what was asked."""

    def __init__(self, *answers, saved=None):
        self.asked, self._answers = [], list(answers)
        self.secrets = SiteSecrets(Profile("site"), self._prompt, saved)

    def _prompt(self, profile, secret, reason):
        self.asked.append((secret, reason))
        return self._answers.pop(0)


def log_in(link):
    link.open_socket("127.0.0.1", 1).close()


@pytest.mark.parametrize("method", ["password", "keyboard-interactive"])
def test_a_password_is_tried_once_and_then_asked_for(gateway, link, method):
    server = gateway(method, password="pässword")
    with pytest.raises(AccessDenied, match="password was not accepted"):
        log_in(link(server.ssh(), {Secret.SSH_PASSWORD: "old"}))
    log_in(link(server.ssh(), User("pässword", saved={Secret.SSH_PASSWORD: "old"}).secrets))
    assert server.offered == ["old", "old", "pässword"]


def test_a_saved_password_does_not_ask_for_an_unrelated_passphrase(gateway, link, dot_ssh):
    server, user = (
        gateway("password", password="secret"),
        User(saved={Secret.SSH_PASSWORD: "secret"}),
    )
    make_key(dot_ssh / "id_ed25519", "locked", "ed25519", "-a", "1")
    log_in(link(server.ssh(), user.secrets))
    assert (user.asked, server.offered) == ([], ["secret"])


@pytest.mark.parametrize(
    ("steps", "questions", "offered"),
    [
        (["publickey", "keyboard-interactive"], CODE, ["123456"]),
        (["keyboard-interactive", "publickey"], CODE, ["123456"]),
        (["password", "keyboard-interactive"], CODE, ["secret", "123456"]),
        (["keyboard-interactive"], {"Password: ": "secret", **CODE}, ["secret", "123456"]),
        (["keyboard-interactive"], {**CODE, "Passwort: ": "secret"}, ["123456", "secret"]),
        (["keyboard-interactive"], {"One-time password (OATH): ": "123456"}, ["123456"]),
    ],
)
def test_a_one_time_code_is_asked_for_at_each_login(
    gateway, link, dot_ssh, steps, questions, offered
):
    key = make_key(dot_ssh / "id_ed25519")
    server = gateway(*steps, password="secret", questions=questions, key=key)
    user = User("123456", "123456", saved={Secret.SSH_PASSWORD: "secret"})
    for _ in range(2):
        log_in(link(server.ssh(), user.secrets, share=False))
    assert server.offered == offered * 2
    assert [secret for secret, _ in user.asked] == [Secret.SSH_ANSWER] * 2
    assert any(question.strip() in user.asked[0][1] for question in questions)


def test_a_code_that_is_wrong_or_cannot_be_asked_for(gateway, link):
    server = gateway("keyboard-interactive", questions=CODE)
    with pytest.raises(AccessDenied, match=r"Verification code.*takes a terminal"):
        log_in(link(server.ssh(), {Secret.SSH_PASSWORD: "secret"}))
    with pytest.raises(AccessDenied, match="code was not accepted"):
        log_in(link(server.ssh(), User("000000").secrets))
    assert server.offered == ["000000"]


def test_a_gateway_that_knows_the_user_by_the_network(gateway, link, dot_ssh):
    make_key(dot_ssh / "id_ed25519")
    server = gateway("none")
    log_in(link(server.ssh()))
    assert server.connections == 1


def test_each_server_on_the_way_sees_only_its_own_password(gateway, link):
    site = gateway("password", password="site")
    inner = gateway("password", password="inner", forward_to=site.port)
    outer = gateway("password", password="outer", forward_to=inner.port)
    ssh = site.ssh(jump=f"a@{outer.host}:{outer.port},b@{inner.host}:{inner.port}")
    with pytest.raises(AccessDenied, match="the jump host a@"):
        log_in(link(ssh, {Secret.SSH_PASSWORD: "site"}))
    user = User("inner", saved={Secret.SSH_PASSWORD: "site", Secret.SSH_JUMP_PASSWORD: "outer"})
    log_in(link(ssh, user.secrets))
    assert (outer.offered, inner.offered, site.offered) == (["outer"], ["inner"], ["site"])


def test_the_debug_log_tells_the_steps_and_no_password(gateway, link, sshd, capsys):
    server = gateway("password", password="private-word")
    with debugging_to_stderr():
        log_in(link(server.ssh(), {Secret.SSH_PASSWORD: "private-word"}))
        link(sshd.ssh()).shell.run(["echo", "private-argument"])
    log = capsys.readouterr().err
    for step in ("host key", "SSH password", "SSH key", "SSH tunnel", "echo over SSH: status 0"):
        assert step in log
    assert "private" not in log
