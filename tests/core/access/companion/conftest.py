import pytest

from tests.lab.companion import install_companion


@pytest.fixture
def site(wordpress):
    return install_companion(wordpress)
