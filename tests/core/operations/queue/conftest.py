import pytest

from tests.core.operations.queue.tables import Queue


@pytest.fixture
def queue(wordpress):
    return Queue(wordpress).fill()
