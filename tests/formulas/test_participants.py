"""Formulas on rows that belong to participants."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import tidyeval_cd as te
from tests.formulas.study import cross_validate


def people(seed, sizes):
    """`x` belongs to the participant, and tells nothing."""
    random, unit = np.random.default_rng(seed), np.arange(len(sizes)).repeat(sizes)
    x, effect = random.normal(size=(2, len(sizes)))[:, unit]
    y = effect + random.normal(size=unit.size)
    data = {"unit": unit, "x": x, "z": random.normal(size=unit.size), "y": y, "ill": y > 0, "part": unit % 2}
    return pd.DataFrame(data).sample(frac=1, random_state=0)


def first_fold(formula, data, **options):
    result = cross_validate(formula, data, cluster_col="unit", folds="part", **options)
    return te.unnest(result, "Coefficients").query("Fold == 0").set_index("Term")


def test_errors_are_those_of_refitting_without_each_participant():
    data = people(0, range(2, 18)).assign(w=lambda d: 1 + d.index % 3)
    trained = data.query("part == 1")
    fits = [
        smf.wls("y ~ x + z", rest, weights=rest["w"]).fit().params
        for rest in [trained, *(trained[trained["unit"] != each] for each in set(trained["unit"]))]
    ]
    expected = np.sqrt(7 / 8 * sum((each - fits[0]) ** 2 for each in fits[1:]))
    found = first_fold("y ~ x + z", data, weight_col="w", weight_type="frequency")
    assert found["SE"].tolist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize("target", ["y", "ill"])
def test_a_useless_trait_of_participants_is_seldom_significant(target):
    options = {"nested": "Coefficients", "metrics": "RMSE" if target == "y" else "Brier"}
    p = [first_fold(f"{target} ~ x", people(seed, [10] * 40), **options)["P"]["x"] for seed in range(150)]
    assert 0.01 <= np.mean(np.array(p) < 0.05) <= 0.09


def test_a_coefficient_that_rests_on_one_participant_has_no_error():
    found = first_fold("y ~ z + rare", people(0, [5] * 20).assign(rare=lambda d: (d["unit"] < 2) * 1.0))
    assert found["SE"].isna().tolist() == [False, False, True]


def test_a_random_effect_needs_the_participants_or_the_folds():
    with pytest.raises(te.InputError, match=r"random effect of 'unit'.*cluster_col=.unit.*fold\(\)"):
        te.cross_validate(people(0, [5] * 20), ["y ~ x + (1 | unit)"])
