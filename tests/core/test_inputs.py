"""How columns and arguments are read, and what is refused."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

import tidyeval_cd as te
from tests.helpers import allowing_undefined, assert_same, columns, flat, row
from tidyeval_cd.errors import LimitError

P = [0.1, 0.6, 0.4, 0.9]
BASE = {"y": [0, 0, 1, 1], "p": P, "g": [*"abab"], "id": [1, 1, 2, 2], "d": [0.1, 0.2, 0.3, 0.4]}


def process(data, *args, **options):
    with allowing_undefined():
        return row(te.unnest(te.evaluate(data, *args, **options), "Process"))


@pytest.mark.parametrize(
    ("negative", "positive"),
    [
        (0, 1),
        (-1, 1),
        (0.0, 1.0),
        (False, True),
        ("FALSE", "TRUE"),
        ("No", "YES"),
        ("negative", "Positive"),
        ("0", "1"),
    ],
)
def test_conventional_labels_need_no_positive(frame, negative, positive):
    data = frame({"y": [negative, negative, positive, positive], "p": P})
    assert row(flat(data, "y", "p"))["AUC"] == 0.75
    assert process(data, "y", "p")["Positive Class"] == positive


@pytest.mark.parametrize("name", ["cat", "p_cat", ".pred_cat", "P(cat)", "cat_prob", "lr_prob_Cat"])
def test_a_columns_name_gives_the_positive_class(name):
    data = pd.DataFrame({"y": ["dog", "dog", "cat", "cat"], name: P})
    assert row(flat(data, "y", name))["AUC"] == 0.75


def test_a_model_number_is_not_a_class():
    data = pd.DataFrame({"y": [0, 0, 1, 1], "model_0": P, "model_1": P})
    assert flat(data, "y", model_cols=["model_0", "model_1"])["AUC"].tolist() == [0.75, 0.75]
    with pytest.raises(te.InputError, match="positive=1 or positive=2"):
        te.evaluate(data.assign(y=[1, 1, 2, 2]), "y", "model_1")


def test_a_column_for_the_other_class_needs_a_mapping(frame):
    data = frame({"y": [0, 0, 1, 1], "p_0": [0.9, 0.4, 0.6, 0.1], "p": P})
    with pytest.raises(te.InputError, match=r"\{0: 'p_0'\}"):
        te.evaluate(data, "y", "p_0")
    assert_same(flat(data, "y", {0: "p_0"}, cutoff=0.1), flat(data, "y", "p", cutoff=0.1))
    assert_same(flat(data, "y", {1: "p", 0: "p_0"}), flat(data, "y", "p"))


def test_columns_numbered_as_predict_proba_gives_them():
    data = pd.DataFrame(np.eye(3)[[2, 0, 1]]).assign(y=[2, 0, 1])
    assert row(flat(data, "y", [2, 1, 0]))["Overall Accuracy"] == 1


def test_probabilities_rounded_to_three_decimals_are_accepted(frame):
    data = frame({"y": [*"abc"], "a": [0.333] * 3, "b": [0.333] * 3, "c": [0.333] * 3})
    assert row(flat(data, "y", [*"abc"]))["AUC"] == 0.5


@pytest.mark.parametrize("h", [[0, 1, 1, 1], [False, True, True, True], ["0", "1", "1", "1"], [0.0, 1.0, 1.0, 1.0]])
@pytest.mark.parametrize("y", [[0, 0, 1, 1], [False, False, True, True], [0.0, 0.0, 1.0, 1.0], [*"0011"]])
def test_labels_agree_across_types(frame, y, h):
    found = row(flat(frame({"y": y, "h": h}), "y", "h"))
    assert (found["Sensitivity"], found["Specificity"]) == (1, 0.5)


def test_a_frame_with_one_class(frame):
    assert row(flat(frame({"y": ["no", "no"], "p": [0.1, 0.7]}), "y", "p"))["Specificity"] == 0.5
    for positive, name in (("case", "Sensitivity"), ("control", "Specificity")):
        assert row(flat(frame({"y": ["case"] * 2, "p": [0.1, 0.7]}), "y", "p", positive=positive))[name] == 0.5


@pytest.mark.parametrize(
    ("y", "p", "task"),
    [
        ([0, 0, 1, 1], P, "binomial"),
        ([-1, -1, 1, 1], [1, -1, 1, 1], "binomial"),
        ([*"abca"], [*"abcc"], "multinomial"),
        ([1.5, 2, 3, 4], [1, 2, 3, 4], "gaussian"),
        ([10, 20, 30, 40], [11.5, 19, 33, 41], "gaussian"),
    ],
)
def test_type_is_inferred_where_one_fits(frame, y, p, task):
    assert process(frame({"y": y, "p": p}), "y", "p")["Type"] == task


REFUSED = [
    ({"y": [1, 2, 3, 1], "p": [1, 2, 3, 3]}, {}, 'type="multinomial".*type="gaussian"'),
    ({"y": [0, 1, 2, 1]}, {}, "more than one way"),
    ({"y": [*"aabb"]}, {}, "positive='a' or positive='b'"),
    ({"y": [*"aabc"]}, {}, "fractions"),
    ({"y": ["no", "no", "yes", "yes"], "p": ["No", "Yes"] * 2}, {}, "'No' where the targets have 'no'"),
    ({"p": ["0,1", "0,6", "0,4", "0,9"]}, {}, "fractions as text"),
    ({"p": [0.1, 0.2, 0.3, 1.5]}, {"type": "binomial"}, r"from 0 to 1, but has 1.5 in 1 row \(position 3"),
    ({"p": [0.1, 0.2, 0.3, np.inf]}, {"type": "gaussian"}, "finite"),
    ({"p": ["1", "2", "3", "four"]}, {"type": "gaussian"}, "must hold numbers.*'four'"),
    ({"p": [0.0, 1.0, 1.0, 1.0]}, {"positive": 0}, "classes or probabilities"),
    ({"p": [*"abab"]}, {}, "shares no label"),
    ({"p": ["0", "0.6", "0.4", "1"]}, {}, "fractions as text"),
    ({"y": ["No", "no", "yes", "yes"], "p": ["no", "no", "yes", "yes"]}, {}, "look like one class"),
    ({"y": ["cat", "cat", "dog", "dog"], "p": [0, 0, 1, 1]}, {"positive": "cat"}, "only 0 and 1"),
    ({"y": ["no", "no", "yes", "yes"], "p": [0, 0, 1, 1]}, {"positive": "no"}, "only 0 and 1"),
    ({"p": [0, 1, 1, 1]}, {"positive": 0, "metrics": ["AUC"]}, "the predictions are classes"),
    ({"y": [1, 2, 1, 2], "p": [1, 2, 1, 2]}, {"positive": 1, "metrics": ["AUC"]}, "the predictions are classes"),
    ({"d": [2, 0, 1, 1]}, {"weight_col": "d", "id_col": "id"}, "must be the same in all rows"),
    ({}, {"metrics": [te.Metric("Process", lambda c: c.tp)]}, "nested table"),
    ({"y": [[1], [2], [3], [4]]}, {}, "lists"),
    ({"d": [0.1, 0.2, 0.3, 1.01]}, {"difficulty_col": "d"}, "from 0 to 1"),
    ({"d": [0.1, 0.2, 0.3, -1]}, {"weight_col": "d"}, "at least 0"),
    ({"d": [0, 0, 0, 0]}, {"weight_col": "d"}, "nothing is left"),
    ({"d": [1, 2, 3, 3]}, {"weight_col": "d", "id_col": "id"}, r"'d' \(weight_col\).*'id' = 1"),
    ({"id": [1, None, 2, 2]}, {"id_col": "id"}, r"'id' \(id_col\) has missing values in 1 row"),
    ({"p": [np.nan] * 4}, {"missing": "drop"}, "Every row"),
    ({"N": [1] * 4}, {"by": "N"}, "group column 'N'"),
    ({"AUC": [1] * 4}, {"by": "AUC"}, "group column 'AUC'"),
    ({"ROC": [1] * 4}, {"by": "ROC"}, "group column 'ROC'"),
    ({"Row": [1] * 4}, {"by": "Row"}, "group column 'Row'"),
    ({"SD": [1, 1, 2, 2]}, {"id_col": "SD"}, "'SD' has the name"),
    ({}, {"by": "y"}, "both by and target_col"),
    ({}, {"by": "G"}, "Did you mean 'g'"),
    ({}, {"by": ["g", "g"]}, "twice"),
    ({}, {"type": "binary"}, "binomial"),
    ({}, {"type": "gaussian", "cutoff": 0.3}, "cutoff has no meaning"),
    ({}, {"model_cols": ["p"]}, "both"),
    ({}, {"id_method": "majority"}, "needs id_col"),
    ({}, {"cutoff": 50}, "from 0 to 1"),
    ({"y": [*"aabc"]}, {"apply_softmax": True}, "one column for each of the classes"),
    ({}, {"metrics": ["Sensitivty"]}, "Did you mean 'Sensitivity'"),
    ({}, {"metrics": ["RMSE"], "type": "binomial"}, "gaussian metric"),
    ({}, {"metrics": ["d_AUC"]}, "needs difficulty_col"),
    ({}, {"metrics": ["Brier"], "id_col": "id", "id_method": "majority"}, "gives votes"),
    ({}, {"metrics": [te.Metric("Recall", lambda c: c.tp)]}, "taken by the metric 'Sensitivity'"),
    ({}, {"metrics": [te.Metric("Total", lambda c: c.tp.sum())]}, "one value for each group"),
    ({}, {"nested": ["Class Level Results"]}, "no 'Class Level Results' table"),
]


@pytest.mark.parametrize(("changes", "options", "message"), REFUSED, ids=[case[2][:30] for case in REFUSED])
def test_refusals_name_the_cause(frame, changes, options, message):
    with pytest.raises(te.TidyEvalError, match=message) as caught, allowing_undefined():
        te.evaluate(frame(BASE | changes), "y", "p", **options)
    assert isinstance(caught.value, ValueError | TypeError)


def test_what_is_not_a_frame_with_rows_is_refused(frame):
    with pytest.raises(te.InputTypeError, match="read_table"):
        te.evaluate("results.csv", "y", "p")
    with pytest.raises(te.InputError, match="no rows"):
        te.evaluate(frame(BASE)[:0], "y", "p")


def test_measurements_are_refused_as_classes(frame):
    values = np.random.default_rng(0).random(20_000)
    with pytest.raises(LimitError, match="10,000 distinct values"):
        te.evaluate(frame({"y": values, "p": values}), "y", "p", "multinomial")


def test_grouped_frames():
    expected = flat(pd.DataFrame(BASE), "y", "p", by="g")
    data = pd.DataFrame(BASE)
    grouped = [data.groupby("g"), data.groupby(data["g"]), data.set_index("g").groupby("g")]
    grouped += [
        pl.DataFrame(BASE).group_by("g"),
        pl.DataFrame(BASE).group_by(pl.col("g")),
        pa.table(BASE).group_by("g"),
    ]
    for each in grouped:
        assert_same(flat(each, "y", "p"), expected)


@pytest.mark.parametrize(
    "keys",
    [
        ["é", "a", "Z", "b"],
        [10, 9, -3, 2**60],
        [2**60 + 1, 2**60, 5, 2**60 + 2],
        [2.5, -1.0, np.inf, 0.0],
        [datetime.datetime(2020, month, 1) for month in (4, 1, 12, 2)],
    ],
)
def test_groups_are_sorted_and_keep_their_values(frame, keys):
    found = columns(flat(frame({"g": keys, "y": [0.5] * 4, "p": [1.5, 2.5, 3.5, 4.5]}), "y", "p", by="g"))
    assert found["g"] == sorted(keys)
    assert found["MAE"] == [keys.index(key) + 1 for key in sorted(keys)]


def test_categorical_groups_keep_their_type_and_order():
    levels = pd.CategoricalDtype(["b", "unused", "a"])
    found = flat(pd.DataFrame(BASE).astype({"g": levels}), "y", "p", by="g")["g"]
    assert (found.tolist(), found.dtype) == (["b", "a"], levels)
    assert flat(pl.DataFrame(BASE).cast({"g": pl.Enum(["b", "a"])}), "y", "p", by="g")["g"].to_list() == ["b", "a"]


def test_column_storage_does_not_matter():
    expected = flat(pd.DataFrame(BASE), "y", "p", by="g")
    table = pa.concat_tables([pa.table(BASE)[:1], pa.table(BASE)[1:]])
    decimals = BASE | {"p": [Decimal(str(p)) for p in P]}
    stored = [table, pl.from_arrow(table, rechunk=False), table.to_pandas(types_mapper=pd.ArrowDtype)]
    stored += [pd.DataFrame(BASE).convert_dtypes(), pd.DataFrame(BASE).astype(object), pd.DataFrame(BASE)[::-1]]
    stored += [pd.DataFrame(decimals), pl.DataFrame(decimals), pa.table(decimals), table.to_pandas().set_axis([7] * 4)]
    for data in stored:
        assert_same(flat(data, "y", "p", by="g"), expected)


def test_dropped_rows_are_recorded_and_keep_their_group(frame):
    data = frame({"g": [*"aabac"], "y": [0, 1, 1, 1, 0], "p": [0.1, None, np.nan, 0.9, 0.2]})
    with allowing_undefined():
        result = te.evaluate(data, "y", "p", by="g", missing="drop", metrics=["Accuracy", "MCC"])
    assert_same(
        te.select_metrics(result, "N"), {"g": [*"abc"], "Accuracy": [1, None, 1], "MCC": [1, None, 0], "N": [2, 0, 1]}
    )
    assert columns(te.unnest(result, "Process"))["Rows Dropped"] == [1, 1, 0]
    assert columns(te.unnest(result, "Predictions"))["Row"] == [0, 3, 4]


def test_several_difficulty_columns(frame):
    data = frame(BASE | {"c": [0.5] * 4})
    found = columns(flat(data, "y", "p", difficulty_col=["d", "c"], metrics=["d_Sensitivity"]))
    assert found == {"Difficulty Measure": ["c", "d"], "N": [4, 4], "d_Sensitivity": approx([0.5, 0.4 / 1.1])}


def test_default_columns_and_their_order():
    counts = ["Balanced Accuracy", "F1", "Sensitivity", "Specificity", "Pos Pred Value", "Neg Pred Value"]
    tail = ["Kappa", "MCC", "Detection Rate", "Detection Prevalence", "Prevalence"]
    five = ["Accuracy", *counts[2:]]
    binomial = te.evaluate(pd.DataFrame(BASE), "y", "p", difficulty_col="d")
    assert list(binomial) == [
        *("N", counts[0], "Accuracy", *counts[1:], "AUC", "Lower CI", "Upper CI", *tail, "Average Precision", "Brier"),
        *(f"d_{name}" for name in [*five, "AUC"]),
        *("Easy Accuracy", "Hard Accuracy", "Predictions", "ROC", "Confusion Matrix", "Process"),
    ]
    musicians = te.datasets.predicted_musicians().assign(d=0.3)
    assert list(flat(musicians, "Target", [*"ABCD"], difficulty_col="d")) == [
        *("N", "Overall Accuracy", *counts, *tail, "AUC", "d_Overall Accuracy"),
        *("d_Macro Accuracy", "d_Micro Accuracy"),
        *(f"d_{average}{name}" for name in five[1:] for average in ("", "Micro ")),
        *("Easy Overall Accuracy", "Hard Overall Accuracy"),
    ]


@pytest.mark.parametrize(
    ("metrics", "expected"),
    [
        (
            ["roc_auc", "PRECISION", "d_ppv", "lr-", "g_mean"],
            ["Pos Pred Value", "AUC", "G-Mean", "LR-", "d_Pos Pred Value"],
        ),
        ({"all": False, "F1": True}, ["F1"]),
        ("recall", ["Sensitivity"]),
    ],
)
def test_metric_names(metrics, expected):
    assert list(flat(pd.DataFrame(BASE), "y", "p", difficulty_col="d", metrics=metrics)) == ["N", *expected]


def test_a_users_metric_has_the_forms_of_any_other():
    own = te.Metric("Found", lambda c: c.tp / c.positives)
    data = te.datasets.predicted_musicians().assign(d=np.linspace(0, 1, 540))
    forms = ["{}", "Weighted {}", "d_Micro {}"]
    names = [own, *(form.format(name) for form in forms for name in ("Found", "Sensitivity"))]
    found = row(flat(data, "Target", [*"ABCD"], difficulty_col="d", metrics=names))
    assert [found[form.format("Found")] for form in forms] == [found[form.format("Sensitivity")] for form in forms]
    cubic = te.Metric("Cubic", lambda r: r.mean(lambda y, p: abs(p - y) ** 3), over="residuals", better="lower")
    assert row(flat(pd.DataFrame({"y": [1, 2], "p": [3, 2]}), "y", "p", metrics=[cubic]))["Cubic"] == 4


@pytest.mark.parametrize("name", ["probabilities_0", "scores_0", "P(y=0)", "prob[0]", "prob-0", "p0", "probFalse"])
@pytest.mark.parametrize("values", [P, [1, 1, 0, 0]])
def test_any_name_for_the_other_class_is_refused(name, values):
    with pytest.raises(te.InputError, match="named for the class 0"):
        te.evaluate(pd.DataFrame({"y": [0, 0, 1, 1], name: values}), "y", name)


def test_numbers_in_names_are_not_taken_for_classes_lightly():
    data = pd.DataFrame(np.eye(3)[[0, 1, 1, 0]]).assign(y=[1, 2, 2, 1], pred1=P, m1=P, m2=lambda rows: 1 - rows["m1"])
    for names, message in [("pred1", "Which class is positive"), ([0, 1, 2], "by name"), (["m1", "m2"], "by name")]:
        with pytest.raises(te.InputError, match=message):
            te.evaluate(data, "y", names)


def test_two_raw_scores_need_softmax(frame):
    data = frame({"y": [0, 1, 0, 1], "logit_0": [5.0, 0, 1, -3], "logit_1": [4.0, 2, 0, -1]})
    with pytest.raises(te.InputError, match="apply_softmax"):
        te.evaluate(data, "y", ["logit_0", "logit_1"], metrics=["AUC"])
    assert row(flat(data, "y", ["logit_0", "logit_1"], apply_softmax=True))["AUC"] == 1


def test_float_labels_are_classes_unless_they_are_0_and_1(frame):
    found = row(flat(frame({"y": [1, 2, 1, 2], "h": [1.0] * 4}), "y", "h", positive=2))
    assert (found["Sensitivity"], found["Specificity"]) == (0, 1)


def test_grouping_by_an_expression_leaves_its_column_alone():
    data = {"y": [0, 0, 1, 1], "p": P, "d": [0.1, 0.2, 0.8, 0.9]}
    in_pandas = pd.DataFrame(data)
    for grouped in (in_pandas.groupby(in_pandas["d"] > 0.5), pl.DataFrame(data).group_by(pl.col("d") > 0.5)):
        found = columns(flat(grouped, "y", "p", difficulty_col="d"))
        assert (found["d"], found["d_Accuracy"]) == ([False, True], approx([0.1 / 0.9, 0.9 / 1.1]))


def test_odd_ways_to_store_missing_values():
    coded = pa.array(["no", None, "yes", "yes"]).dictionary_encode(null_encoding="encode")
    assert columns(flat(pa.table({"y": coded, "p": P, "g": [None] * 4}), "y", "p", by="g", missing="drop"))["N"] == [3]
    assert row(flat(pd.DataFrame(BASE).astype({"p": "Sparse[float]"}), "y", "p"))["AUC"] == 0.75
    with allowing_undefined():
        mixed = te.confusion_matrix(pl.Series(["no", "yes"]), pd.Series(["no", None]), missing="drop", nested=False)
    assert row(mixed)["N"] == 1


def test_difficulty_makes_classes_of_only_a_few_whole_numbers():
    data = pd.DataFrame({"age": range(30, 41), "guess": range(31, 42), "d": 0.5})
    assert "Overall Accuracy" in flat(data[:10], "age", "guess", difficulty_col="d")
    with pytest.raises(te.InputError, match="more than one way"):
        te.evaluate(data, "age", "guess", difficulty_col="d")


def test_many_classes_do_not_excuse_any_sum():
    with pytest.raises(te.InputError, match="do not sum to 1"):
        te.evaluate({"y": [0, 1], "p": np.full((2, 1000), 0.00055)}, "y", "p")


def test_a_metric_cannot_change_the_counts_of_the_others():
    def smoothed(counts):
        positives = counts.positives
        positives += 1
        return counts.tp / positives

    with pytest.raises(ValueError, match="read-only"):
        te.evaluate({"y": [0, 1], "p": [0.2, 0.7]}, "y", "p", metrics=[te.Metric("Smoothed", smoothed)])
