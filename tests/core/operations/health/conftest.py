import pytest

from tests.core.operations.health.patient import Patient


@pytest.fixture
def patient(wordpress, open_site):
    """Reached through its database only."""
    return Patient(wordpress, open_site)


@pytest.fixture
def bridged(wordpress, open_site):
    return Patient(wordpress, open_site, bridge=True)
