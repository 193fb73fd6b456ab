from dataclasses import replace

import pytest

from cronloupe_core.access.transport.link import Link
from cronloupe_core.base.profile import FixedSecrets, Profile
from tests.lab.sshd import Sshd, isolate_ssh


@pytest.fixture(autouse=True)
def dot_ssh(monkeypatch, tmp_path):
    return isolate_ssh(monkeypatch, tmp_path)


@pytest.fixture
def make_sshd(closing, dot_ssh):
    return lambda **options: closing(Sshd(**options)).trust(dot_ssh)


@pytest.fixture
def sshd(make_sshd):
    return make_sshd()


@pytest.fixture
def link(closing):
    def make(ssh, secrets=None, **options):
        source = secrets if callable(secrets) else FixedSecrets(secrets or {})
        return closing(Link(Profile("site", ssh=ssh), source, **options))

    return make


@pytest.fixture
def tunnel(closing, wordpress):
    return lambda ssh, **changes: closing(
        Link(replace(wordpress.profile(), ssh=ssh, **changes), wordpress.secrets)
    )
