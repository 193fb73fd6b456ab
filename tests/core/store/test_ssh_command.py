import pytest

from cronloupe_core.base.profile import Profile, Ssh
from cronloupe_core.store.validation import InvalidField, validated


def tidied(ssh):
    return validated(Profile("", ssh=ssh), complete=False).ssh


@pytest.mark.parametrize(
    ("pasted", "meant"),
    [
        ("ssh me@box -p 2222", Ssh("box", 2222, "me")),
        ("$ ssh -p2222 -l me box", Ssh("box", 2222, "me")),
        ("me@box -p 2222", Ssh("box", 2222, "me")),
        ("ssh ssh://me@[::1]:2222", Ssh("::1", 2222, "me")),
        ("ssh", Ssh("ssh")),
        ('ssh -A -t box "cd www; bash -l"', Ssh("box")),
        ("ssh -NL 3307:localhost:3306 -J a@gate:2 box", Ssh("box", jump="a@gate:2")),
        (r'ssh.exe -i "C:\My Keys\a.pem" box', Ssh("box", key_file=r"C:\My Keys\a.pem")),
        ("ssh -o Port=2222 -o 'User me' -oIdentitiesOnly=yes box", Ssh("box", 2222, "me")),
    ],
)
def test_a_pasted_ssh_command(pasted, meant):
    assert tidied(Ssh(pasted)) == meant


def test_the_other_fields_stay_unless_the_command_gives_them():
    assert tidied(Ssh("ssh box -p 2", 1, "me", "key", "gate")) == Ssh("box", 2, "me", "key", "gate")


@pytest.mark.parametrize(
    "pasted",
    [
        *("ssh -oProxyCommand=true box", "ssh -F file box", "ssh -o HostName=other box"),
        *("ssh box -p many", "ssh box -p 70000", "ssh -p 22", "ssh 'box", "two words"),
        *("ssh -l -oUser box", "ssh -J -oPort=1 box", "ssh -- -box"),
    ],
)
def test_a_command_that_would_lead_elsewhere_is_refused(pasted):
    with pytest.raises(InvalidField):
        tidied(Ssh(pasted))
