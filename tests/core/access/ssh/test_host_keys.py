import subprocess

import pytest

from cronloupe_core.base.trust import ChangedHostKey, UnknownHostKey
from cronloupe_core.store.home import approved_hosts_file
from tests.lab.sshd import Sshd, certify, make_key, public_key, works


def test_an_unknown_host_key_waits_for_approval(closing, link, dot_ssh):
    sshd = closing(Sshd())
    with pytest.raises(UnknownHostKey) as caught:
        works(link(sshd.ssh()))
    listing = subprocess.check_output(["ssh-keygen", "-lf", sshd.host_key], text=True)
    assert caught.value.fingerprint == listing.split()[1]
    assert sshd.logins == 0
    caught.value.approve()
    assert works(link(sshd.ssh()))
    assert not list(dot_ssh.iterdir())


@pytest.mark.parametrize("kind", ["ed25519", "rsa"])
def test_a_changed_host_key_is_refused(closing, link, dot_ssh, tmp_path, kind):
    sshd = closing(Sshd()).trust(dot_ssh, make_key(tmp_path / "old", kind=kind))
    with pytest.raises(ChangedHostKey, match="ssh-keygen -R"):
        works(link(sshd.ssh()))
    assert sshd.logins == 0


def test_known_hosts_as_openssh_writes_it(closing, link, dot_ssh):
    sshd = closing(Sshd())
    file = dot_ssh / "known_hosts"
    sshd.trust(dot_ssh, sshd.other_host_key)
    subprocess.run(["ssh-keygen", "-Hf", file], check=True, capture_output=True)
    extras = f"# note\n\nbroken\n|1|x y z\n@cert-authority * {public_key(sshd.key)}\n"
    file.write_text(extras + file.read_text())
    assert works(link(sshd.ssh(), share=False))

    file.write_text(f"[127.0.0.?]:* {public_key(sshd.host_key)}\n")
    assert works(link(sshd.ssh(), share=False))
    file.write_text(f"{file.read_text()}@revoked * {public_key(sshd.host_key)}\n")
    with pytest.raises(ChangedHostKey, match="revoked"):
        works(link(sshd.ssh()))


@pytest.fixture
def certified(closing, tmp_path, dot_ssh):
    def make(*options, kind="ed25519"):
        authority, key = make_key(tmp_path / "ca"), make_key(tmp_path / "host", kind=kind)
        (dot_ssh / "known_hosts").write_text(f"@cert-authority 127.0.0.* {public_key(authority)}\n")
        return closing(Sshd(host_key=key, HostCertificate=certify(key, authority, *options)))

    return make


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "rsa"])
def test_a_host_certificate_needs_no_approval(certified, link, kind):
    assert works(link(certified("-h", "-n", "other,127.0.0.1", kind=kind).ssh()))


@pytest.mark.parametrize("fault", [["-n", "other"], ["-V", "-2d:-1d"], ["-V", "+1d:+2d"], []])
def test_a_host_certificate_that_does_not_hold(certified, link, dot_ssh, tmp_path, fault):
    sshd = certified("-h", *fault)
    if not fault:
        stranger = public_key(make_key(tmp_path / "stranger"))
        (dot_ssh / "known_hosts").write_text(f"@cert-authority * {stranger}\n")
    with pytest.raises(UnknownHostKey) as caught:
        works(link(sshd.ssh()))
    assert sshd.logins == 0
    caught.value.approve()
    assert works(link(sshd.ssh()))


def test_a_revoked_authority(certified, link, dot_ssh, tmp_path):
    sshd = certified("-h")
    with (dot_ssh / "known_hosts").open("a") as file:
        file.write(f"@revoked * {public_key(tmp_path / 'ca')}\n")
    with pytest.raises(ChangedHostKey, match="revoked"):
        works(link(sshd.ssh()))


def test_accept_new_takes_a_new_key_but_no_changed_one(closing, link, dot_ssh):
    (dot_ssh / "config").write_text("StrictHostKeyChecking accept-new\n")
    sshd = closing(Sshd())
    assert works(link(sshd.ssh()))
    approved = approved_hosts_file()
    approved.write_text(
        approved.read_text().replace(public_key(sshd.host_key), public_key(sshd.key))
    )
    with pytest.raises(ChangedHostKey):
        works(link(sshd.ssh(), share=False))


def test_known_hosts_files_and_aliases_from_the_configuration(closing, link, dot_ssh, tmp_path):
    sshd, file = closing(Sshd()), tmp_path / "my hosts"
    file.write_text(f"shop {public_key(sshd.host_key)}\n")
    (dot_ssh / "config").write_text(f'HostKeyAlias shop\nUserKnownHostsFile ~/absent "{file}"\n')
    assert works(link(sshd.ssh()))
