import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict

import tidyeval_cd as te

METHODS = ["stacked_hardness", "instance_hardness", "kdn"]


def curve(rows=200, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(-2, 2, (rows, 2))
    return pd.DataFrame(
        {"x1": x[:, 0], "x2": x[:, 1], "y": x[:, 0] + np.sin(2 * x[:, 1]) + random.normal(0, 0.1, rows)}
    )


def test_kdn_by_hand(frame):
    data = frame({"x": [0.0, 1.0, 3.0, 7.0], "y": [1, 1, 3, 3]})
    # The standard deviation is 1, and the two nearest rows have the means 2, 2, 1 and 2.
    found = te.case_difficulty(data, "y", type="gaussian", method="kdn", k=2)["kdn"]
    np.testing.assert_allclose(np.asarray(found), 1 - np.exp([-1, -1, -4, -1]))


def test_instance_hardness_follows_scikit_learns_held_out_errors():
    data = curve(24)
    errors = data["y"] - cross_val_predict(LinearRegression(), data[["x1", "x2"]], data["y"], cv=LeaveOneOut())
    found = te.case_difficulty(data, "y", method="instance_hardness", classifiers=[LinearRegression()], folds="loo")
    np.testing.assert_allclose(found["instance_hardness"], 1 - np.exp(-(errors**2) / data["y"].var(ddof=0)), atol=1e-6)


def test_wrong_values_are_the_hardest_in_any_unit():
    data = curve()
    is_wrong = data.index % 20 == 0
    data["y"] += is_wrong * np.where(data["y"] > 0, -3, 3)
    options = {"method": METHODS, "repeats": 1, "folds": 3}
    found = te.case_difficulty(data, "y", **options)[METHODS]
    assert (found[is_wrong].min() > found[~is_wrong].max()).all()
    assert (found[~is_wrong].mean() < 0.2).all()
    rescaled = te.case_difficulty(data.assign(y=data["y"] * 2.0**600), "y", type="gaussian", **options)[METHODS]
    np.testing.assert_allclose(rescaled, found)


def test_features_that_tell_nothing_leave_the_distance_from_the_mean():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4)), columns=[*"abcy"])
    expected = 1 - np.exp(-((data["y"] - data["y"].mean()) ** 2) / data["y"].var(ddof=0))
    assert (te.case_difficulty(data, "y", repeats=1)["stacked_hardness"] - expected).abs().mean() < 0.05


def test_participants_are_held_out_whole():
    people = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 9))).rename(columns={8: "y"})
    data = people.loc[people.index.repeat(8)].reset_index(names="person")
    options = {"feature_cols": range(8), "method": METHODS, "repeats": 1, "folds": 3}
    leaky, sound = (te.case_difficulty(data, "y", **options, id_col=each)[METHODS] for each in (None, "person"))
    assert (sound.mean() > 0.35).all() and (leaky.mean() < sound.mean() - 0.1).all()


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        (np.arange(40) // 2, {"method": "kdn"}, "20 different whole numbers"),
        (np.arange(40) * 3, {"method": "kdn"}, "40 different whole numbers. Pass type=.gaussian."),
        (np.arange(40) // 2, {"type": "multinomial"}, "too small to split.*If these are measurements"),
        (np.full(40, 2.5), {"type": "gaussian"}, "2.5 in every row"),
        (np.r_[np.inf, np.arange(39) / 7], {}, "finite numbers"),
        ([*"ab"] * 20, {"type": "gaussian"}, "must hold numbers"),
    ],
)
def test_a_target_that_is_unclear_or_unfit_is_refused(target, options, message):
    with pytest.raises(te.TidyEvalError, match=message):
        te.case_difficulty(curve(40).assign(y=target), "y", **options)
