import random
from urllib.parse import quote

import pytest

from cronloupe_core.base.errors import InvalidInput
from cronloupe_core.base.profile import Secret, Ssh, Tls, TlsMode
from cronloupe_core.fleet.importing.url import draft_from_url, profile_from_url


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("mysql://web@db/shop", {"user": "web", "host": "db", "port": 3306, "database": "shop"}),
        (" MariaDB://a%40b@[::1]:3307/my%20db/\n", {"user": "a@b", "host": "::1", "port": 3307}),
        ("mysql+pymysql://me@azure@db/shop", {"user": "me@azure", "host": "db"}),
        ("mysql://web:@/shop?unix_socket=/run/a+b.sock", {"socket": "/run/a+b.sock"}),
        ("mysql://web@db/shop?charset=latin1&prefix=s_", {"charset": "latin1", "prefix": "s_"}),
        ("mysql://w@db/s?ssl-mode=REQUIRED&ssl-ca=ca.pem", {"tls": Tls(TlsMode.VERIFY, "ca.pem")}),
        ("mysql://w@db/s?tls=off", {"tls": Tls(TlsMode.OFF)}),
        (
            "mysql://w@db/s?tls-fingerprint=" + "ab" * 32,
            {"tls": Tls(TlsMode.PINNED, fingerprint=":".join(["AB"] * 32))},
        ),
        ("mysql://w@db/s?ssh=me@box:22&ssh-jump=gate", {"ssh": Ssh("box", 22, "me", jump="gate")}),
    ],
)
def test_forms(url, expected):
    assert vars(profile_from_url(url)).items() >= expected.items()


@pytest.mark.parametrize(
    "url",
    [
        "mysql://web:hunter2@db/shop",
        "mysql://web@db/shop?password=hunter2",
        "mysql://web:hunter2/x@db/shop",
        "mysql://web:12/hunter2@db/shop",
        "mysql://web:12?hunter2@db/shop",
        "mysql://web:x@hunter2/y@db/shop",
        "postgres://web:hunter2@db/shop",
        "mysql://web@db:99999/shop",
        "mysql://web@db/shop?tls=hunter2",
        "mysql://web@db",
        "mysql://db/shop",
        "sqlite:///",
        "sqlite:///no/such/file",
    ],
)
def test_a_refusal_never_repeats_the_password(url):
    with pytest.raises(InvalidInput) as caught:
        profile_from_url(url)
    assert "hunter2" not in str(caught.value)


def test_any_pasted_password_comes_back():
    rng = random.Random(1)
    for _ in range(200):
        password = "".join(rng.choices("a1:/?#@%&=+ é[]\\", k=rng.randrange(12)))
        draft = draft_from_url(f"mysql://web:{quote(password, safe=':@')}@db/shop")
        assert (draft.secrets, draft.profile.host) == ({Secret.DATABASE: password}, "db")
    assert "hunter2" not in repr(draft_from_url("mysql://web:hunter2@db/shop"))


def test_sqlite_paths(tmp_path, monkeypatch):
    file = tmp_path / "my site.sqlite"
    file.touch()
    monkeypatch.chdir(tmp_path)
    for url in (f"sqlite:///{file}", f"sqlite://{file}", "sqlite:///my%20site.sqlite"):
        assert profile_from_url(url).sqlite_file == str(file.resolve())
