import pytest

from tests.support.back_ends import TempoDouble


@pytest.fixture
def tempo():
    with TempoDouble() as double:
        yield double
