import pytest

from tests.core.access.companion.watched import Receiver, Watched
from tests.lab.companion import install_companion


@pytest.fixture
def site(wordpress):
    return install_companion(wordpress)


@pytest.fixture
def receiver(closing):
    return closing(Receiver())


@pytest.fixture
def watched(wordpress, receiver):
    return Watched(wordpress, receiver)
