"""Simulated studies whose truth is known. A recipe takes a generator and gives a pandas frame."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri


def with_features(features, **columns):
    return pd.DataFrame({f"x{number}": values for number, values in enumerate(features.T)} | columns)


def features_of(data):
    return [name for name in data if name.startswith("x")]


def covers(intervals, truth, ends=("Lower", "Upper")):
    return (intervals[ends[0]] <= truth) & (truth <= intervals[ends[1]])


def independent(random, n, positives, signal=0.0, n_features=3):
    """The first feature is `signal` higher for the positives."""
    y, features = random.permutation(n) < positives, random.normal(size=(n, n_features))
    features[:, 0] += signal * y
    return with_features(features, y=y * 1)


def participants(random, n, positives, rows=6, signal=0.0):
    """The outcome, and half of each feature's variance, belong to the participant."""
    people = independent(random, n, positives, signal).loc[np.arange(n).repeat(rows)].reset_index(names="unit")
    people[features_of(people)] += random.normal(size=(n * rows, 3))
    return people


def sites(random, n, rows=40, within=0.0, between=0.0):
    """Sites differ in prevalence. The first feature may tell of the case, and the second of the site."""
    unit = np.arange(n).repeat(rows)
    effect, features = random.normal(size=n)[unit], random.normal(size=(n * rows, 3))
    y = random.random(unit.size) < expit(-1 + effect + within * features[:, 0])
    features[:, 1] = between * effect + (1 - between) * features[:, 1]
    return with_features(features, y=y * 1, unit=unit)


def drifting(random, n, signal=0.0):
    """Rows in order of time, over which the outcome becomes commoner."""
    features = random.normal(size=(n, 3))
    return with_features(features, y=(random.random(n) < expit(np.linspace(-1.5, 1, n) + signal * features[:, 0])) * 1)


def three_classes(random, n, signal=0.0):
    y, features = random.permutation(n) % 3, random.normal(size=(n, 3))
    return with_features(features + signal * np.eye(3)[y], y=np.array(["a", "b", "c"])[y])


def two_views(random, n, signal=0.0, task="binomial", width=5):
    """Two sets of `width` features, one after the other, that are equally informative."""
    features, level = random.normal(size=(n, 2 * width)), random.permutation(n) % (3 if task == "multinomial" else 2)
    y = random.normal(size=n) if task == "gaussian" else level
    features[:, [0, width]] += signal * y[:, None]
    return with_features(features, y=y, difficulty=random.random(n))


def views_of_sites(random, n, rows, signal=0.0):
    """Two sets of three equally informative features. Sites differ in prevalence, and in the level of each feature."""
    data = sites(random, n, rows)
    features = random.normal(size=(n * rows, 6)) + 0.5 * random.normal(size=(n, 6))[data["unit"]]
    features[:, [0, 3]] += signal * data[["y"]].to_numpy()
    return with_features(features, y=data["y"], unit=data["unit"], weight=random.lognormal(0, 0.7, n * rows))


def binormal(random, positives, negatives, auc, runs, spread=1.0):
    """Scores with a given AUC. `spread` is the positives' standard deviation."""
    y = np.tile(np.arange(positives + negatives) < positives, runs)
    score = random.normal(size=y.size) * np.where(y, spread, 1) + y * ndtri(auc) * np.hypot(1, spread)
    return pd.DataFrame({"run": np.arange(y.size) // (positives + negatives), "y": y * 1, "p": expit(score)})


def clusters(random, sizes, is_outcome_shared=False):
    """Two equally good models, which do better in some clusters than in others. `sizes` has a row for each run."""
    unit = np.arange(sizes.size).repeat(sizes.ravel())
    y = random.random(sizes.size)[unit] < 0.5 if is_outcome_shared else random.random(unit.size) < 0.5

    def noise(sign=1):
        return sign * 0.3**0.5 * random.normal(size=sizes.size)[unit] + 0.7**0.5 * random.normal(size=unit.size)

    data = pd.DataFrame({"run": unit // sizes.shape[1], "unit": unit, "y": y * 1, "value": random.normal(size=y.size)})
    for model in "ab":
        data[model] = expit(1.53 * (y - 0.5) + noise(2 * y - 1))
        data[f"value_{model}"] = data["value"] + noise()
    return data.assign(difficulty=random.random(y.size), weight=np.ceil(random.lognormal(2, 0.7, y.size)))
