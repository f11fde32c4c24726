import pytest

import tidyeval_cd as te


@pytest.fixture(scope="session")
def visits():
    """Two models' probabilities for participants with several visits each."""
    return te.datasets.participant_predictions()
