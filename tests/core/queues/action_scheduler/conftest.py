import pytest

from tests.core.queues.action_scheduler.tables import Queue


@pytest.fixture
def queue(wordpress):
    return Queue(wordpress).fill()
