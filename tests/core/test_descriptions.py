"""`most_challenging`, `summarize_metrics` and `confusion_matrix`."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import tidyeval_cd as te
from tests.helpers import assert_same, columns, row

EXAMPLE = columns(te.datasets.participant_predictions())


def test_penalty_finds_the_easy_cases_that_are_missed(frame):
    data = frame({"id": [1, 1, 2, 2, 3], "y": [1] * 5, "p": [0.4, 0.6, 0.1, 0.1, 0.9], "d": [0.1, 0.1, 0.8, 0.8, 0.5]})
    options = {"obs_id_col": "id", "difficulty_col": "d", "threshold": 0, "threshold_is": "score"}
    found = columns(te.most_challenging(data, "y", "p", metric="Penalty", **options))
    assert (found["id"], found["Difficulty"], found["Penalty"]) == ([1, 2], [0.1, 0.8], approx([0.45, 0.2]))


def test_challenging_weights_equal_repeated_rows():
    data = pd.DataFrame(EXAMPLE).assign(w=np.random.default_rng(0).integers(0, 3, 480))
    call = lambda rows, **weight: te.most_challenging(  # noqa: E731
        rows, "diagnosis", "probability", obs_id_col="participant", by="model", **weight
    )
    assert_same(call(data, weight_col="w"), call(data.loc[data.index.repeat(data["w"])]))


def test_challenging_keeps_both_sides_of_a_limit_in_tenths(frame):
    found = te.most_challenging(frame({"y": [0, 1], "p": [0.1, 0.9]}), "y", "p", threshold=0.1, threshold_is="score")
    assert columns(found)["Row"] == [0, 1]


def test_summaries_by_group_agree_with_pandas(frame):
    found = pd.DataFrame(columns(te.summarize_metrics(frame(EXAMPLE), "probability", by="model")))
    for model, rows in pd.DataFrame(EXAMPLE).groupby("model")["probability"]:
        iqr = rows.quantile(0.75) - rows.quantile(0.25)
        expected = [rows.mean(), rows.median(), rows.std(), iqr, rows.max(), rows.min(), 0, 0]
        assert found[found["model"] == model]["probability"].tolist() == approx(expected)


def test_confusion_matrix_pairs_by_position():
    targets = pd.Series([0, 1, 1], index=[2, 1, 0])
    found = te.confusion_matrix(targets, pd.Series([0.0, 1.0, 0.0]), nested=False)
    assert (row(found)["Sensitivity"], row(found)["Specificity"], "AUC" in found) == (0.5, 1, False)
    with pytest.raises(te.InputError, match="3 targets but 2 predictions"):
        te.confusion_matrix(targets, np.array([0, 1]))
    with pytest.raises(te.InputError, match="fractions"):
        te.confusion_matrix(targets, [0.2, 0.7, 0.9])


def test_challenging_limit_counts_copies(frame):
    data = frame({"y": [0.5] * 5, "p": [1.5, 2.5, 3.5, 4.5, 5.5], "w": [20, 1, 1, 1, 1]})
    found = columns(te.most_challenging(data, "y", "p", weight_col="w"))
    assert (found["Row"], found["Limit"][0]) == ([4, 3, 2, 1], approx(np.quantile([1] * 20 + [2, 3, 4, 5], 0.85)))


def test_challenging_metric_settles_the_type_and_rounding_keeps_the_limit(frame):
    on_limit = {"threshold": 0.3, "threshold_is": "score", "metric": "RMSE"}
    assert columns(te.most_challenging(frame({"y": [2, 3], "p": [2.3, 3.0]}), "y", "p", **on_limit))["Row"] == [0]
    data = frame({"y": ["very ill", "well"], "p_very_ill": [0.2, 0.1], "p_well": [0.8, 0.9]})
    assert columns(te.most_challenging(data, "y", ["p_well", "p_very_ill"]))["Row"] == [0]
