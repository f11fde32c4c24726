"""Nested tables, and the functions that work on results."""

import pickle

import narwhals as nw
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import roc_curve

import tidyeval_cd as te
from tests.helpers import assert_same, columns, row

EXAMPLE = columns(te.datasets.participant_predictions())


@pytest.fixture
def result(frame):
    return te.evaluate(frame(EXAMPLE), "diagnosis", "probability", by="model", id_col="participant")


def test_the_result_is_of_the_callers_library(frame, result):
    assert type(result) is type(te.unnest(result, "ROC")) is type(frame(EXAMPLE))


def test_nested_tables_survive_filtering_sorting_concatenation_and_pickling(result):
    table = nw.from_native(result)
    changed = nw.concat([table.filter(nw.col("model") == "logistic"), table.sort("model", descending=True)[1:]])
    restored = pickle.loads(pickle.dumps(changed.to_native()))
    for name in ("Predictions", "ROC", "Confusion Matrix", "Process"):
        whole = nw.from_native(te.unnest(result, name))
        expected = nw.concat([whole.filter(nw.col("model") == model) for model in ("logistic", "forest")])
        assert_same(te.unnest(restored, name), expected.to_native())


def test_a_pickled_cell_holds_only_its_own_rows():
    data = pd.DataFrame({"g": [*"aabb"], "id": ["kept1", "kept2", "secret1", "secret2"], "y": 1.5, "p": 2.5})
    for ids in (data, data.astype({"id": "category"})):
        result = te.evaluate(ids, "y", "p", by="g", id_col="id", metrics=["MAE"])
        assert b"secret" not in pickle.dumps(result[:1])


def test_later_changes_to_the_data_do_not_reach_the_result():
    data = pd.DataFrame({"y": [0, 0, 1, 1], "p": [0.1, 0.6, 0.4, 0.9]})
    before = data.copy()
    result = te.evaluate(data, "y", "p")
    assert data.equals(before)
    data.loc[0, ["y", "p"]] = 1, 0.99
    assert (
        result["Predictions"][0].to_frame()[["Target", "Prediction"]].to_numpy().tolist() == before.to_numpy().tolist()
    )


def test_a_result_prints_compactly(result):
    assert len(repr(result)) < 12_000
    assert "participant" not in repr(result) or not isinstance(result, pd.DataFrame)


def test_unnest_keeps_labels_that_the_user_added():
    once = te.evaluate(pd.DataFrame(EXAMPLE), "diagnosis", "probability", by="model")
    both = pd.concat([once.assign(run=1), once.assign(run=2)])
    assert te.unnest(both, "process")[["model", "run"]].to_numpy().tolist() == [
        [model, run] for run in (1, 2) for model in ("forest", "logistic")
    ]


def test_roc_agrees_with_scikit_learn(frame):
    data = te.datasets.predicted_musicians()
    found = pd.DataFrame(
        columns(te.unnest(te.evaluate(frame(columns(data)), "Target", [*"ABCD"], by="Classifier"), "ROC"))
    )
    assert found.groupby(["Classifier", "Class"]).ngroups == 12
    for (model, label), curve in found.groupby(["Classifier", "Class"]):
        rows = data[data["Classifier"] == model]
        fpr, tpr, threshold = roc_curve(rows["Target"] == label, rows[label], drop_intermediate=False)
        assert curve.iloc[:, 2:].to_numpy() == approx(np.column_stack([threshold, tpr, 1 - fpr]))


def test_predictions_of_wide_models_carry_what_was_used(frame):
    data = frame({"y": [0, 1], "lr": [0.2, 0.7], "rf": [0.6, 0.9], "who": ["a", "b"], "w": [2, 3], "d": [0.1, 0.2]})
    options = {"cluster_col": "who", "weight_col": "w", "difficulty_col": "d", "metrics": ["F1"]}
    result = te.evaluate(data, "y", model_cols=["rf", "lr"], nested=["Predictions"], **options)
    expected = {
        "Model": ["lr", "lr", "rf", "rf"],
        "Target": [0, 1, 0, 1],
        "Prediction": [0.2, 0.7, 0.6, 0.9],
        "Predicted Class": [0, 1, 1, 1],
        "Row": [0, 1, 0, 1],
        "Weight": [2, 3, 2, 3],
        "Difficulty": [0.1, 0.2, 0.1, 0.2],
        "who": ["a", "b", "a", "b"],
    }
    assert_same(te.unnest(result, "Predictions"), expected)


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


def test_unnest_loses_no_key():
    data = pd.DataFrame(EXAMPLE).rename(columns={"visit": "Bias"}).assign(rate=0.1)
    result = te.evaluate(data, "diagnosis", "probability", by=["Bias", "rate"])
    for changed in (result.assign(cutoff=0.5), result.set_index("Bias").assign(cutoff=0.5)):
        assert list(te.unnest(changed, "ROC"))[:3] == ["Bias", "rate", "cutoff"]
    assert len(te.unnest(result[:0], "ROC")) == 0
    with pytest.raises(te.InputError, match="both have a column 'Threshold'"):
        te.unnest(result.assign(Threshold="low"), "ROC")


def test_unnest_after_a_change_of_library():
    result = te.evaluate(te.datasets.participant_predictions("polars"), "diagnosis", "probability", by="model")
    for changed in (result.to_pandas(), result.to_pandas(use_pyarrow_extension_array=True), result.to_arrow()):
        assert_same(te.unnest(changed, "Predictions"), te.unnest(result, "Predictions"))


def test_cells_compare_by_content():
    call = lambda: te.evaluate(pd.DataFrame(EXAMPLE), "diagnosis", "probability", by="model")  # noqa: E731
    both = pd.concat([call(), pickle.loads(pickle.dumps(call()))])
    assert (len(both.drop_duplicates()), both["Predictions"].nunique(), both["Process"].nunique()) == (2, 2, 1)


def test_challenging_limit_counts_copies(frame):
    data = frame({"y": [0.5] * 5, "p": [1.5, 2.5, 3.5, 4.5, 5.5], "w": [20, 1, 1, 1, 1]})
    found = columns(te.most_challenging(data, "y", "p", weight_col="w"))
    assert (found["Row"], found["Limit"][0]) == ([4, 3, 2, 1], approx(np.quantile([1] * 20 + [2, 3, 4, 5], 0.85)))


def test_challenging_metric_settles_the_type_and_rounding_keeps_the_limit(frame):
    on_limit = {"threshold": 0.3, "threshold_is": "score", "metric": "RMSE"}
    assert columns(te.most_challenging(frame({"y": [2, 3], "p": [2.3, 3.0]}), "y", "p", **on_limit))["Row"] == [0]
    data = frame({"y": ["very ill", "well"], "p_very_ill": [0.2, 0.1], "p_well": [0.8, 0.9]})
    assert columns(te.most_challenging(data, "y", ["p_well", "p_very_ill"]))["Row"] == [0]
