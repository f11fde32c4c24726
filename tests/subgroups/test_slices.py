from datetime import date, timedelta
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import tidyeval_cd as te
from tests.helpers import assert_same, columns
from tidyeval_cd.frames.user_frame import UserFrame
from tidyeval_cd.subgroups.conditions import BinnedFeature, Condition
from tidyeval_cd.subgroups.slice_search import Losses, rule_holds, suggest_rules

FEATURES = ["age", "site", "dose"]
PLANTED = "age > 6 and site == 'b'"


def study(seed=0, n=3000, factor=6):
    random = np.random.default_rng(seed)
    data = pd.DataFrame({"age": random.integers(0, 10, n), "site": random.choice([*"abc"], n)})
    scale = np.where(data.eval(PLANTED), factor, 1)
    y, is_wrong = random.integers(0, 2, n), random.random(n) < 0.1 * scale
    data = data.assign(dose=random.normal(size=n), y=y, p=np.abs((y ^ is_wrong) - random.random(n) / 2))
    value = random.normal(size=n)
    data = data.assign(value=value, fitted=value + random.normal(size=n) * scale / 6 - (scale > 1))
    kind = random.integers(0, 3, n)
    classes = np.array([*"xyz"])
    return data.assign(kind=classes[kind], called=classes[(kind + is_wrong) % 3], d=random.random(n) ** (6 / scale))


@pytest.fixture(scope="module")
def data():
    return study()


def slices(data, *args, **options):
    return te.find_slices(data, *args, **{"feature_cols": FEATURES, "n_boot": 100, **options})


@pytest.mark.parametrize(
    ("scored", "metric", "name"),
    [
        (("y", "p"), None, "Accuracy"),
        (("y", "p"), "recall", "Sensitivity"),
        (("y", "p"), "AUC", "AUC"),
        (("y", "p"), "MCC", "MCC"),
        (("y", "p"), "Log Loss", "Log Loss"),
        (("y", "p"), te.Metric("Cost", lambda c: (5 * c.fn + c.fp) / c.n, better="lower"), "Cost"),
        (("y", "p"), "Calibration Slope", "Calibration Slope"),
        (("kind", "called"), None, "Overall Accuracy"),
        (("kind", "called"), "F1", "F1"),
        (("value", "fitted"), None, "RMSE"),
        (("value", "fitted"), "Bias", "Bias"),
    ],
)
def test_the_planted_slice_comes_first(data, scored, metric, name):
    first = slices(data, *scored, metric=metric).iloc[0]
    assert (first["Slice"], first["Metric"], first["N"]) == (PLANTED, name, data.eval(PLANTED).sum())
    assert first["Lower"] < first["Estimate"] < first["Upper"]
    assert not first["Lower"] < first["Rest"] < first["Upper"]


def test_hard_cases_need_no_predictions(data):
    first = slices(data, "y", difficulty_col="d", metric="Difficulty").iloc[0]
    assert first["Slice"] == PLANTED
    assert [first["Estimate"], first["Rest"]] == pytest.approx([1 / 2, 1 / 7], abs=0.05)


@pytest.mark.parametrize(
    "options",
    [
        {"target_col": "y", "prediction_cols": "p", "difficulty_col": "d", "metric": "Hard Accuracy"},
        {"target_col": "value", "prediction_cols": "fitted", "difficulty_col": "d", "metric": "Easy RMSE"},
        {
            "target_col": "kind",
            "prediction_cols": "called",
            "type": "ordinal",
            "classes": [*"xyz"],
            "metric": "Linear Kappa",
        },
        {"model_cols": ["mark"], "type": "correctness"},
    ],
)
def test_other_types_and_forms(data, options):
    data = data.assign(mark=1 - np.abs(data["y"] - data["p"]))
    found = slices(data, **options)
    assert found["Slice"][0] == PLANTED
    design, metric = {name: each for name, each in options.items() if name != "metric"}, options.get("metric")
    assert_same(slices(te.evaluate(data, **design, metrics=metric), source_data=data, metric=metric), found)


def test_noise_gives_next_to_nothing():
    data = study(n=60_000, factor=1).assign(run=np.arange(60_000) % 100)
    assert slices(data, "y", "p", by="run")["run"].nunique() <= 6


def test_participants_who_merely_differ_are_no_slice():
    random = np.random.default_rng(1)
    people = study(n=1600, factor=1).assign(run=np.arange(1600) % 40)
    data = people.loc[people.index.repeat(20)].reset_index(names="person").assign(p=lambda d: d["p"].round())
    data["dose"] += random.normal(size=len(data)) / 100
    with_clusters = slices(data, "y", "p", by="run", cluster_col="person", min_size=6)
    assert with_clusters["run"].nunique() <= 3
    assert slices(data, "y", "p", by="run")["run"].nunique() > 30


def test_libraries_and_row_order_change_nothing(data, frame):
    shuffled = frame({name: values.tolist() for name, values in data.sample(frac=1, random_state=1).items()})
    assert_same(slices(shuffled, "y", "p"), slices(data, "y", "p"))


def test_an_empty_answer_has_the_columns(data, frame):
    right = frame({"y": [0, 1] * 100, "p": [0.2, 0.8, 0.2, 0.3] * 50, "x": [1] * 200, "site": ["a"] * 200})
    found = columns(te.find_slices(right, "y", "p", by="site"))
    assert list(found) == ["site", *slices(data, "y", "p")]
    assert found["Slice"] == []


def test_counts_are_dealt_case_by_case(data):
    counts = data.assign(p=data["p"].round()).groupby(["age", "site", "y", "p"], as_index=False).size()
    first = te.find_slices(counts, "y", "p", weight_col="size", weight_type="frequency").iloc[0]
    assert (first["Slice"], first["N"]) == (PLANTED, data.eval(PLANTED).sum())
    assert first["N Tested"] == pytest.approx(first["N"] / 2, rel=0.2)


def test_the_scale_of_sampling_weights_is_irrelevant(data):
    weights = np.random.default_rng(0).uniform(1, 2, len(data))
    small, large = (slices(data.assign(w=weights * scale), "y", "p", weight_col="w") for scale in (1e-3, 1e3))
    assert small["Slice"].tolist() == large["Slice"].tolist() == [PLANTED]
    assert np.log(small["P Adjusted"][0]) == pytest.approx(np.log(large["P Adjusted"][0]), rel=0.5)


def test_missing_values_and_ranges_are_named(data):
    is_planted = data.eval(PLANTED)
    assert te.find_slices(data[["y", "p"]].assign(x=data["dose"].mask(is_planted)), "y", "p")["Slice"][0] == (
        "x is missing"
    )
    middle = np.where(is_planted, 5, data["age"].replace(5, 4))
    assert te.find_slices(data[["y", "p"]].assign(x=middle), "y", "p")["Slice"][0] == "4 < x <= 5"


def test_three_conditions(data):
    data = data.assign(arm=data["dose"] > 0)
    data["p"] = data["p"].where(data["arm"] | ~data.eval(PLANTED), data["y"])
    found = slices(data, "y", "p", feature_cols=["age", "site", "arm"], max_depth=3)
    assert found["Slice"][0] == f"{PLANTED} and arm == True"
    assert not slices(data, "y", "p", max_depth=1)["Slice"].str.contains(" and ").any()


def test_many_features_are_screened(data):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(data), 80))).add_prefix("z")
    assert te.find_slices(noise.join(data[["y", "p", *FEATURES]]), "y", "p")["Slice"][0] == PLANTED


@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_the_best_of_all_pairs(seed):
    data = study(seed, 400)
    features = [BinnedFeature.of(UserFrame(data).column(name, "feature_cols")) for name in FEATURES]
    bins, loss = np.array([feature.bins for feature in features]), np.abs(data["value"] - data["fitted"]).to_numpy()
    loss = (loss - loss.mean()) / loss.std()

    def z(rule):
        size = (inside := rule_holds(rule, bins)).sum()
        return loss[inside].sum() / np.sqrt(size * (1 - size / 400)) if 15 <= size <= 385 else 0

    conditions = [Condition(number, *run) for number, feature in enumerate(features) for run in feature.runs()]
    found = next(suggest_rules(features, bins, Losses(np.ones(400), loss), 2, 15))
    assert z(found) == pytest.approx(max(map(z, combinations(conditions, 2))))


@pytest.mark.parametrize("values", [np.arange(200) * 1e-9 + 1, np.arange(200) ** 3 - 1e4, [np.inf, 1, 2, -np.inf] * 50])
def test_a_condition_says_exactly_which_cases_it_holds(values):
    data = pd.DataFrame({"x": values})
    feature = BinnedFeature.of(UserFrame(data).column("x", "feature_cols"))
    assert feature.runs()
    for run in feature.runs():
        assert (data.eval(feature.describe(*run)) == Condition(0, *run).holds(feature.bins[None])).all()


def test_a_result_takes_its_features_from_the_source(data):
    result = te.evaluate(data, "y", model_cols=["p", "d"], metrics="AUC")
    assert_same(slices(result, source_data=data), slices(data, "y", model_cols=["p", "d"]))
    with pytest.raises(te.InputError, match="as source_data"):
        slices(result)
    for other in (data[::-1], data[:100]):
        with pytest.raises(te.InputError, match="must be the frame that the result was made from"):
            slices(result, source_data=other)


def test_an_id_is_one_case(data):
    visits = pd.concat([data, data]).reset_index(names="id").assign(visit=np.arange(2 * len(data)))
    found = te.find_slices(visits[["id", "visit", "y", "p", *FEATURES]], "y", "p", id_col="id")
    assert (found["Slice"][0], found["N"][0]) == (PLANTED, data.eval(PLANTED).sum())
    assert_same(slices(te.evaluate(visits, "y", "p", id_col="id"), source_data=visits[::-1]), found)
    with pytest.raises(te.InputError, match=r"'visit' .* varies within 'id'"):
        te.find_slices(visits, "y", "p", id_col="id", feature_cols="visit")


def test_repeats_of_a_cross_validation_add_no_cases(data):
    result = te.cross_validate(data, "y", {"lr": LogisticRegression()}, feature_cols="p", repeats=3, progress=False)
    first = slices(result, source_data=data).iloc[0]
    assert (first["Slice"], first["N"]) == (PLANTED, data.eval(PLANTED).sum())
    fixed = 2 * 1.96 * np.sqrt(first["Estimate"] * (1 - first["Estimate"]) / first["N Tested"])
    assert first["Upper"] - first["Lower"] > 1.4 * fixed


def test_a_group_too_small_to_search_is_named(data):
    with pytest.warns(te.UndefinedMetricWarning, match="few=True"):
        found = slices(data.assign(few=data.index < 10), "y", "p", by="few")
    assert found["few"].tolist() == [False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "FN"}, "grows with the number of cases"),
        ({"metric": ["AUC"]}, "one metric"),
        ({"metric": "Difficulty"}, "needs difficulty_col"),
        ({"max_depth": 5}, "from 1 to 4"),
        ({"feature_cols": []}, "no feature"),
        ({"feature_cols": "agee"}, "Did you mean 'age'"),
        ({"source_data": {}}, "is for a result"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(te.TidyEvalError, match=message):
        slices(data, "y", "p", **options)


def test_a_fall_after_some_date_is_found(frame):
    day, y = np.arange(2000) // 5, np.arange(2000) % 2
    dates = [None if n % 97 == 0 else date(2025, 1, 1) + timedelta(each) for n, each in enumerate(day.tolist())]
    is_wrong = np.random.default_rng(0).random(2000) < np.where(day >= 300, 0.5, 0.05)
    found = columns(te.find_slices(frame({"y": y, "called": y ^ is_wrong, "seen": dates}), "y", "called"))
    assert found["Slice"] == [f"seen > {date(2025, 1, 1) + timedelta(299)}"]


def test_each_further_group_raises_the_bar():
    data = study()
    alone, twice = (
        te.find_slices(each, "y", "p", feature_cols=FEATURES, by="g")
        for each in (data.assign(g=0), pd.concat([data.assign(g=0), data.assign(g=1)]))
    )
    assert twice["P Adjusted"].tolist() == pytest.approx(2 * (2 * alone["P Adjusted"]).tolist(), abs=0)
