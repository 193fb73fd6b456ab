import os
import shutil
import subprocess
from pathlib import Path

import pytest

from cronloupe_core.base.errors import AccessDenied, InvalidInput
from cronloupe_core.base.profile import Profile, Secret
from cronloupe_core.store.secrets import SiteSecrets
from tests.lab import hardware_key
from tests.lab.process import Resource, accepts
from tests.lab.sshd import Gateway, certify, make_key, works

KINDS = [
    ["ed25519"],
    ["ed25519", "-Z", "aes256-gcm@openssh.com"],
    ["ed25519", "-Z", "chacha20-poly1305@openssh.com"],
    ["ecdsa", "-b", "521"],
    ["ecdsa", "-m", "PEM"],
    ["ecdsa", "-m", "PKCS8"],
    ["rsa"],
    ["rsa", "-m", "PEM"],
    ["rsa", "-m", "PKCS8"],
]


@pytest.mark.parametrize("kind", KINDS, ids=" ".join)
def test_a_key_with_a_passphrase(sshd, link, tmp_path, kind):
    key = make_key(tmp_path / "key", "sésame ouvre", *kind, "-a", "1")
    sshd.authorize(key)
    Path(f"{key}.pub").unlink()
    ssh = sshd.ssh(key_file=str(key))
    with pytest.raises(AccessDenied, match="needs its passphrase"):
        works(link(ssh))
    with pytest.raises(AccessDenied, match="passphrase does not open"):
        works(link(ssh, {Secret.SSH_PASSPHRASE: "wrong"}))
    assert works(link(ssh, {Secret.SSH_PASSPHRASE: "sésame ouvre"}))


def test_keys_that_do_not_work_are_explained(sshd, link, tmp_path):
    with pytest.raises(AccessDenied, match="accepted none of your keys"):
        works(link(sshd.ssh(key_file=str(make_key(tmp_path / "other")))))
    (tmp_path / "key.ppk").write_text("PuTTY-User-Key-File-3: ssh-ed25519\n")
    with pytest.raises(AccessDenied, match="export it in OpenSSH's format"):
        works(link(sshd.ssh(key_file=str(tmp_path / "key.ppk"))))
    with pytest.raises(InvalidInput, match="no SSH key at"):
        works(link(sshd.ssh(key_file=str(tmp_path / "absent"))))


@pytest.mark.parametrize("named_by", ["environment", "config"])
def test_an_agent_with_more_keys_than_the_server_will_try(
    sshd, link, closing, monkeypatch, dot_ssh, named_by
):
    agent = closing(Resource())
    path = agent.folder / "agent"
    agent.spawn(["ssh-agent", "-D", "-a", path], lambda: accepts(path))
    keys = [*(make_key(agent.folder / f"key{number}") for number in range(7)), sshd.key]
    environment = {**os.environ, "SSH_AUTH_SOCK": str(path)}
    subprocess.run(["ssh-add", "-q", *keys], check=True, env=environment)
    if named_by == "config":
        (dot_ssh / "config").write_text(f'IdentityAgent "{path}"\n')
    else:
        monkeypatch.setenv("SSH_AUTH_SOCK", str(path))
    assert works(link(sshd.ssh(key_file="")))


def test_the_default_key_is_found(sshd, link, dot_ssh):
    shutil.copy(sshd.key, dot_ssh / "id_ed25519")
    assert works(link(sshd.ssh(key_file="")))


@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
def test_a_key_as_windows_saves_it(sshd, link, tmp_path, encoding):
    for key in (sshd.key, make_key(tmp_path / "aws.pem", "", "rsa", "-m", "PKCS8")):
        sshd.authorize(key)
        key.write_text(key.read_text(), encoding=encoding, newline="\r\n")
        assert works(link(sshd.ssh(key_file=str(key))))


def test_only_the_key_that_the_server_takes_needs_its_passphrase(sshd, link, dot_ssh):
    make_key(dot_ssh / "id_ecdsa", "one", "ecdsa", "-a", "1")
    sshd.authorize(make_key(dot_ssh / "id_ed25519", "two", "ed25519", "-a", "1"))
    reasons = []
    secrets = SiteSecrets(Profile("s"), lambda *asked: reasons.append(asked[2]) or "two")
    assert works(link(sshd.ssh(key_file=""), secrets))
    assert len(reasons) == 1


def test_a_certificate_that_is_not_accepted_does_not_hide_its_key(sshd, link, tmp_path):
    certify(sshd.key, make_key(tmp_path / "ca"), "-n", sshd.user)
    assert works(link(sshd.ssh()))


def start_agent(closing, monkeypatch, *keys):
    holder = closing(Resource())
    path = holder.folder / "agent"
    holder.spawn(["ssh-agent", "-D", "-a", path], lambda: accepts(path))
    monkeypatch.setenv("SSH_AUTH_SOCK", str(path))
    subprocess.run(["ssh-add", "-q", *keys], check=True)


@pytest.mark.parametrize("kind", ["ed25519", "rsa"])
@pytest.mark.parametrize("place", ["beside", "named", "agent", "named, key in agent"])
def test_a_user_certificate(make_sshd, link, closing, monkeypatch, dot_ssh, tmp_path, kind, place):
    authority, key = make_key(tmp_path / "ca"), make_key(tmp_path / "key", kind=kind)
    sshd = make_sshd(TrustedUserCAKeys=f"{authority}.pub")
    certificate = certify(key, authority, "-n", sshd.user)
    if "named" in place:
        certificate.rename(dot_ssh / "pass for 127.0.0.1")
        (dot_ssh / "config").write_text('CertificateFile "~/.ssh/pass for %h"\n')
    if "agent" in place:
        start_agent(closing, monkeypatch, key)
    assert works(link(sshd.ssh(key_file="" if "agent" in place else str(key))))


@pytest.mark.parametrize("way", ["file", "locked file", "agent"])
def test_a_hardware_key_is_touched_once(sshd, link, closing, monkeypatch, dot_ssh, tmp_path, way):
    touches = hardware_key.plug_in(monkeypatch, tmp_path)
    passphrase = "open up" if way == "locked file" else ""
    unwanted = make_key(tmp_path / "unwanted", "", "ed25519-sk")
    key = make_key(tmp_path / "key", passphrase, "ed25519-sk", "-a", "1")
    sshd.authorize(key)
    if way == "agent":
        start_agent(closing, monkeypatch, unwanted, key)
    else:
        (dot_ssh / "config").write_text(f"IdentityFile {unwanted}\nIdentityFile {key}\n")
    assert works(link(sshd.ssh(key_file=""), {Secret.SSH_PASSPHRASE: passphrase}))
    assert touches.read_text() == "touch\n"


def test_identities_only_picks_an_agents_key_by_its_public_half(
    sshd, link, closing, monkeypatch, dot_ssh
):
    start_agent(closing, monkeypatch, sshd.key)
    (dot_ssh / "config").write_text("IdentitiesOnly yes\n")
    with pytest.raises(AccessDenied):
        works(link(sshd.ssh(key_file="")))
    assert works(link(sshd.ssh(key_file=f"{sshd.key}.pub")))


def test_a_gateway_that_takes_one_service_request_gets_the_second_key(closing, link, dot_ssh):
    make_key(dot_ssh / "id_ecdsa", kind="ecdsa")
    gateway = closing(Gateway("publickey", key=make_key(dot_ssh / "id_ed25519"))).trust(dot_ssh)
    link(gateway.ssh()).open_socket("127.0.0.1", 1).close()
    assert gateway.connections == 1
