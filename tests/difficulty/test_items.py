"""`item_difficulty`. The answers of R's mirt 1.46.1 were frozen by mirt/freeze.R."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import tidyeval_cd as te

MIRT = pd.read_csv(Path(__file__).parent / "mirt" / "answers.csv")
WIDE = {"y": [1, 0, 1], "a": [0.9, 0.2, 0.1], "b": [0.8, 0.6, 0.3], "c": [0.7, 0.1, 0.2], "d": [0.6, 0.4, 0.9]}


def long_form(marks):
    """From cases by models, with NaN for no answer."""
    return (
        pd.DataFrame(marks).rename_axis("case").reset_index().melt("case", var_name="model", value_name="mark").dropna()
    )


def draw(models, cases, spread=1.5, seed=0):
    """Marks as cases by models, from the weakest model to the best, and the chances behind them."""
    random = np.random.default_rng(seed)
    chances = expit(random.normal(1, spread, (cases, 1)) + np.linspace(-1, 1, models))
    return (random.random(chances.shape) < chances) * 1.0, chances


def rate(data, **options):
    return te.item_difficulty(data, "mark", type="correctness", **{"case_col": "case", **options})


def by_case(marks, **options):
    return rate(long_form(marks), **options).groupby("case").first()


@pytest.mark.parametrize(("cutoff", "expected"), [(0.5, [0, 0.25, 0.75]), (0.75, [0.5, 0, 0.75])])
def test_a_share_by_hand(frame, cutoff, expected):
    data = frame(WIDE)
    found = te.item_difficulty(data, "y", model_cols=[*"abcd"], method="share", cutoff=cutoff)
    assert type(found) is type(data) and found.shape == (3, 6)
    assert np.asarray(found["difficulty"]).tolist() == expected


def test_classes_ids_and_groups_by_hand():
    wide = pd.DataFrame(WIDE).assign(person=[1, 2, 1])
    # Person 1 has the mean probabilities 0.5, 0.55, 0.45 and 0.75.
    found = te.item_difficulty(wide, "y", model_cols=[*"abcd"], id_col="person", method="share")
    assert found["difficulty"].tolist() == [0.25, 0.25, 0.25]
    long = pd.DataFrame({"exam": [*"xxxzzz"], "model": [*"abcabc"], "q": 1, "y": [*"AAABBB"], "said": [*"ABCBBC"]})
    found = te.item_difficulty(long, "y", "said", "multinomial", case_col="q", by="exam", method="share")
    np.testing.assert_allclose(found["difficulty"], np.repeat([2 / 3, 1 / 3], 3))
    with pytest.raises(te.InputError, match="target differs between the rows of 1 of the cases"):
        te.item_difficulty(long, "y", "said", "multinomial", case_col="q", method="share")


def test_a_model_has_one_voice_however_often_it_answered():
    data = pd.DataFrame({"model": [*"aaaabc"], "case": 1, "mark": [0, 0, 0, 1, 1, 0.25]})
    np.testing.assert_allclose(rate(data, method="share")["difficulty"], (0.75 + 0 + 0.75) / 3)


def test_a_regression_error_counts_by_its_size():
    data = pd.DataFrame({"y": [1.0, 5.0], "a": [1.0, 3.0], "b": [1.0, 9.0], "c": [1.0, 5.0]})
    found = te.item_difficulty(data, "y", type="gaussian", model_cols=[*"abc"], method="share")
    np.testing.assert_allclose(found["difficulty"], [0, (2 - np.exp(-1) - np.exp(-4)) / 3])


@pytest.mark.parametrize("design", MIRT["design"].unique())
def test_irt_agrees_with_mirt(design):
    theirs = MIRT[MIRT["design"] == design].reset_index()
    marks = [[{"r": 1, "w": 0, "-": np.nan}[answer] for answer in answers] for answers in theirs["answers"]]
    ours = by_case(marks, parameters=2 if "two" in design else 1)
    assert ours["difficulty"].corr(theirs["missed"], "spearman") > 0.99
    assert (ours["difficulty"] - theirs["missed"]).abs().mean() < 0.025
    # With two parameters and gaps, mirt's b runs off wherever its slope is near 0, and its own chances do not follow.
    steep = theirs["a"] > 0.5 if design == "two parameters, incomplete" else theirs.index
    assert ours["difficulty"][steep].corr(theirs["b"], "spearman") > 0.98
    if "two" in design:
        assert ours["discrimination"].corr(theirs["a"], "spearman") > 0.9
        assert ours["discrimination"].median() == pytest.approx(theirs["a"].median(), rel=0.05)
    else:
        assert ours["discrimination"].nunique() == 1


@pytest.mark.parametrize("models", [3, 12])
@pytest.mark.parametrize("spread", [0, 1.5])
@pytest.mark.parametrize("is_partial", [False, True])
def test_the_default_judges_its_own_models_as_the_true_difficulties_would(models, spread, is_partial):
    marks, chances = draw(models, 6000, spread)
    marks = (marks + chances) / 2 if is_partial else marks
    data = long_form(marks).assign(truth=np.tile(1 - chances.mean(axis=1), models))

    def scores(rated, column):
        metrics = ["Easy Accuracy", "Hard Accuracy"]
        options = {"by": "model", "difficulty_col": column, "metrics": metrics, "nested": False}
        return te.evaluate(rated, "mark", type="correctness", **options)[metrics]

    np.testing.assert_allclose(scores(rate(data), "difficulty"), scores(data, "truth"), atol=0.02)
    if models == 3 and not is_partial:
        gaps = scores(rate(data, method="share"), "difficulty") - scores(data, "truth")
        assert (gaps["Hard Accuracy"] < -0.1).all()


def test_irt_allows_for_who_answered():
    marks, chances = draw(20, 600)
    marks[60::2, :10] = marks[61::2, 10:] = np.nan
    truth = 1 - chances.mean(axis=1)
    share, irt = (by_case(marks, method=method)["difficulty"] - truth for method in ("share", "irt"))
    # The sixty cases that all models share tell only so much of how the weak differ from the strong.
    by_share, by_irt = (errors[61::2].mean() - errors[60::2].mean() for errors in (share, irt))
    assert abs(by_irt) < by_share / 3
    assert irt.std() < 0.85 * share.std()


def test_a_case_with_a_wrong_answer_key_discriminates_least():
    marks, _ = draw(60, 200)
    marks[0] = np.arange(60) < 30
    found = by_case(marks)["discrimination"]
    assert found.idxmin() == 0 and found[0] < 0 < found.median()


@pytest.mark.parametrize("seed", range(3))
def test_the_layout_and_the_order_change_nothing(frame, seed):
    marks, _ = draw(12, 30, seed=seed)
    marks[np.random.default_rng(seed).random(marks.shape) < 0.15] = np.nan
    expected = by_case(marks)[["difficulty", "discrimination"]]
    shuffled = long_form(marks).sample(frac=1, random_state=seed)
    found = rate(frame(shuffled.assign(model="m" + shuffled["model"].astype(str)).to_dict("list")))
    wide = frame({f"m{model}": own.tolist() for model, own in enumerate(marks.T)})
    wide = te.item_difficulty(wide, type="correctness", model_cols=[f"m{n}" for n in range(12)], missing="drop")
    for name in expected:
        np.testing.assert_allclose(np.asarray(found[name]), expected[name][shuffled["case"]], atol=1e-9)
        np.testing.assert_allclose(np.asarray(wide[name]), expected[name], atol=1e-9)


@pytest.mark.parametrize("marks", [np.ones((8, 12)), np.zeros((8, 3)), np.tri(40), np.tile([0, 1.0], (8, 6))])
def test_answers_without_any_luck_keep_their_shares(marks):
    found = by_case(marks)
    np.testing.assert_allclose(found["difficulty"], 1 - marks.mean(axis=1), atol=0.02)
    assert np.isfinite(found["discrimination"]).all()


def test_a_case_that_nobody_answered_has_no_difficulty():
    data = long_form(draw(4, 10)[0])
    data.loc[(data["case"] == 2) | (data.index == 0), "mark"] = np.nan
    assert (rate(data, missing="drop")["difficulty"].isna() == (data["case"] == 2)).all()


@pytest.mark.parametrize("design", [{"case_col": "case"}, {"id_col": "case"}, {"case_col": "case", "by": "half"}])
def test_a_result_gives_the_values_of_its_raw_data(design):
    data = long_form(draw(4, 20)[0]).assign(half=lambda data: data["case"] % 2).sample(frac=1, random_state=0)
    result = te.evaluate(data, "mark", type="correctness", **design | {"by": ["model", *["half"] * ("by" in design)]})
    found = te.item_difficulty(result.iloc[::-1])
    expected = te.item_difficulty(data, "mark", type="correctness", **design).groupby("case")["difficulty"].first()
    assert len(found) == len(data)
    np.testing.assert_allclose(found["difficulty"], expected[found["case"]])


def test_a_cross_validation_is_rated_by_its_held_out_predictions(blobs):
    models = {"lr": LogisticRegression(), "nb": GaussianNB(), "tree": DecisionTreeClassifier()}
    result = te.cross_validate(pd.DataFrame(blobs(gap=1)), "y", models, folds=2, repeats=2, metrics=["Accuracy"])
    found = te.item_difficulty(result, method="share")
    is_wrong = found["Target"] != found["Predicted Class"]
    np.testing.assert_allclose(found["difficulty"], is_wrong.groupby(found["Row"]).transform("mean"))


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("model < 2", {}, "At least 3 models are needed.*has 2"),
        ("model < 2 or case == 0", {}, "9 of the 10 cases were answered by fewer"),
        ("model < 2 or case > 0", {"method": "share"}, "1 of the 10 cases.*method=.irt."),
        ("(model < 3) == (case < 5)", {}, "2 sets that have no case in common"),
        ("model < 2 or case < 5", {"by": "is_late"}, "In the group is_late=True: At least 3"),
        ("case < 4", {}, "at least 5 cases"),
        ("case >= 0", {"parameters": 2}, "at least 10 models.*parameters=1"),
        ("case >= 0", {"parameters": 3}, "parameters must be"),
        ("case >= 0", {"parameters": 1, "method": "share"}, "is an option of"),
        ("case >= 0", {"method": "rasch"}, "'share', 'irt'"),
        ("case >= 0", {"case_col": None}, "pass case_col"),
        ("case >= 0", {"model_col": "mode"}, "Did you mean 'model'"),
        ("case >= 0", {"difficulty_col": "mark"}, "has no meaning for item_difficulty"),
        ("case < 0", {}, "no rows"),
    ],
)
def test_bad_input_says_what_to_do(rows, options, message):
    data = long_form(draw(6, 10)[0]).assign(is_late=lambda data: data["case"] >= 5)
    with pytest.raises(te.TidyEvalError, match=message):
        rate(data.query(rows), **options)


def test_nothing_is_overwritten_and_raw_scores_are_refused():
    with pytest.raises(te.InputError, match="already has a column named 'difficulty'"):
        rate(long_form(draw(3, 10)[0]).assign(difficulty=0))
    with pytest.raises(te.InputError, match="from 0 to 1"):
        te.item_difficulty(pd.DataFrame(WIDE) * [1, 9, 9, 9, 9], "y", type="binomial", model_cols=[*"abcd"])


@pytest.mark.parametrize("n_models", [4, 12, 39])
def test_fitting_each_pattern_of_answers_once_changes_nothing(n_models, monkeypatch):
    random = np.random.default_rng(0)
    case, model = np.divmod(np.arange(400 * n_models), n_models)
    is_right = random.normal(size=case.size) < 2 + 2 * random.normal(size=400)[case] + model / n_models
    data = pd.DataFrame({"case": case, "model": model, "mark": is_right * 1})[(case % 3 > 0) | (model > 0)]
    options = {"type": "correctness", "model_col": "model", "case_col": "case"}
    merged = te.item_difficulty(data, "mark", **options)
    monkeypatch.setattr("tidyeval_cd.difficulty.responses._MOST_IN_PATTERN", 0)
    pd.testing.assert_frame_equal(merged, te.item_difficulty(data, "mark", **options), rtol=1e-9)
