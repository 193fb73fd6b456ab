import pytest

from tests.lab.companion import install_companion


@pytest.fixture
def wordpress(make_wordpress):
    return install_companion(make_wordpress())
