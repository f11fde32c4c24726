"""The default measure: it finds wrong labels, and its values are chances."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.datasets import load_digits, make_moons
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import tidyeval_cd as te


def rate(features, labels, **options):
    data = pd.DataFrame(features).assign(y=labels)
    return te.case_difficulty(data, "y", progress=False, **{"repeats": 1, **options})["stacked_hardness"]


@pytest.mark.parametrize(
    "load", [partial(make_moons, 1000, noise=0.15, random_state=0), partial(load_digits, return_X_y=True)]
)
def test_the_hardest_twentieth_are_the_flipped_labels(load):
    features, labels = load()
    random, classes = np.random.default_rng(0), labels.max() + 1
    flipped = random.permutation(len(labels)) < len(labels) // 20
    found = rate(features, (labels + flipped * random.integers(1, classes, len(labels))) % classes)
    assert flipped[found.nlargest(flipped.sum()).index].mean() >= 0.85
    assert found[flipped].median() > 0.9


@pytest.mark.parametrize(("rows", "classes"), [(300, 2), (1000, 20)])
def test_values_are_the_true_chances_of_another_class(rows, classes):
    random = np.random.default_rng(0)
    centres, labels = random.normal(size=(classes, 6)), np.arange(rows) % classes
    features = centres[labels] + random.normal(size=(rows, 6))
    truth = 1 - softmax(features @ centres.T - (centres**2).sum(axis=1) / 2, axis=1)[np.arange(rows), labels]
    found = rate(features, labels, type="multinomial")
    assert found.mean() == pytest.approx(truth.mean(), abs=0.04)
    assert (found - truth).abs().mean() < 0.08


@pytest.mark.parametrize(("class_weight", "expected"), [(None, [0.25, 0.75]), ("balanced", [0.5, 0.5])])
def test_features_that_tell_nothing_leave_the_shares_of_the_classes(class_weight, expected):
    labels = np.repeat([0, 1], [300, 100])
    found = rate(np.random.default_rng(0).normal(size=(400, 10)), labels, class_weight=class_weight)
    np.testing.assert_allclose(found, np.array(expected)[labels], atol=0.2)
    np.testing.assert_allclose(found.groupby(labels).mean(), expected, atol=0.02)


@pytest.mark.parametrize("folds", [5, "loo"])
def test_a_useless_member_of_the_pool_does_not_blur_the_others(folds, blobs):
    data = blobs((25, 25), gap=8)
    pool = [LogisticRegression(), DummyClassifier(strategy="stratified"), DummyClassifier()]
    assert rate({"x": data["x1"]}, data["y"], classifiers=pool, folds=folds).mean() < 0.05


def test_a_model_that_memorises_gets_no_credit():
    random = np.random.default_rng(0)
    found = rate(random.normal(size=(400, 3)), np.arange(400) % 2, classifiers=[KNeighborsClassifier(1)])
    np.testing.assert_allclose(found, 0.5, atol=0.1)
