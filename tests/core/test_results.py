"""Nested tables, and the functions that work on results."""

import pickle

import narwhals as nw
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import roc_curve

import tidyeval_cd as te
from tests.helpers import assert_same, columns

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
