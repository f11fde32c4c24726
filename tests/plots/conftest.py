import matplotlib
import pytest

import tidyeval_cd as te

matplotlib.use("Agg")


@pytest.fixture(scope="session")
def visits():
    """Three models' probabilities for participants with several visits each."""
    return te.datasets.participant_predictions()
