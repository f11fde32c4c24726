import pytest

from tests.validation.samples import Spy


@pytest.fixture
def calls():
    """What each `Spy` is fitted on."""
    Spy.calls.clear()
    return Spy.calls
