import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import tidyeval_cd as te


@pytest.fixture(scope="module")
def normal_classes():
    """Cases of 210 classes, and each one's true chance of another class."""
    random = np.random.default_rng(0)
    centres, y = 2 * random.normal(size=(210, 6)), np.arange(3150) % 210
    features = centres[y] + random.normal(size=(y.size, 6))
    chances = softmax(features @ centres.T - (centres**2).sum(axis=1) / 2, axis=1)
    return pd.DataFrame(features).assign(y=y), 1 - chances[np.arange(y.size), y]


def test_hardness_is_still_the_chance_of_another_class(normal_classes):
    data, truth = normal_classes
    options = {"type": "multinomial", "method": ["stacked_hardness", "kdn"], "repeats": 1, "progress": False}
    found = te.case_difficulty(data, "y", **options)
    assert found["stacked_hardness"].mean() == pytest.approx(truth.mean(), abs=0.06)
    assert np.corrcoef(found["stacked_hardness"], truth)[0, 1] > 0.9
    assert np.corrcoef(found["kdn"], truth)[0, 1] > 0.6


def test_the_methods_that_would_take_hours_name_those_that_do_not(normal_classes):
    with pytest.raises(te.LimitError, match=r"210 classes.* is 200\. Use 'stacked_hardness' or 'kdn'"):
        te.case_difficulty(normal_classes[0], "y", type="multinomial", method="instance_hardness")
