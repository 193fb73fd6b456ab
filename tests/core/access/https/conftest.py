import pytest

from tests.lab.https import over_https


@pytest.fixture
def server(wordpress):
    return over_https(wordpress)


@pytest.fixture
def site(server, open_site, wordpress):
    return open_site(wordpress)
