"""Whether the defaults lead to true conclusions, on simulated studies.

    python benchmarks/conclusions.py [--scale 1] [SECTION ...]

Each section prints a table of docs/simulations.md. `--scale` multiplies the number of runs.
"""

import argparse
import warnings
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import recipes
from harness import header, percent, row
from recipes import covers
from scipy.special import expit, logit
from sklearn import clone, metrics as sk
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold, LeaveOneGroupOut, LeaveOneOut, StratifiedGroupKFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import tidyeval_cd as te

LR, TREE, KNN = LogisticRegression(), DecisionTreeClassifier(), KNeighborsClassifier()
SHRUB = DecisionTreeClassifier(max_depth=3)
cross_validate = partial(te.cross_validate, train_metrics=False, progress=False)


def auc_on(model, data):
    scores = model.predict_proba(data[recipes.features_of(data)])
    return sk.roc_auc_score(data["y"], scores[:, 1] if scores.shape[1] == 2 else scores, multi_class="ovo")


def ranking(runs):
    """The truth is the AUC, on many new cases, of the model that learnt from a study as large as a training set."""
    by_site, by_id = {"cluster_col": "unit", "folds": LeaveOneGroupOut()}, {"id_col": "unit"}
    loo, cases, people = {"folds": LeaveOneOut()}, recipes.independent, recipes.participants
    designs = {
        "Leave one out, 30 rows, noise": (lambda r, n: cases(r, n, n // 2), 30, 29, LR, loo),
        "Leave one out, 30 rows, signal": (lambda r, n: cases(r, n, n // 2, 1), 30, 29, LR, loo),
        "Leave one out, 30 rows, noise, kNN": (lambda r, n: cases(r, n, n // 3), 30, 29, KNN, loo),
        "7 positives in 100, signal": (lambda r, n: cases(r, n, round(0.07 * n), 0.7), 100, 80, LR, {}),
        "The same in 10 folds": (lambda r, n: cases(r, n, round(0.07 * n), 0.7), 100, 90, LR, {"folds": 10}),
        "32 participants, noise": (lambda r, n: people(r, n, n * 3 // 4), 32, 26, LR, by_id),
        "32 participants, noise, tree": (lambda r, n: people(r, n, n * 3 // 4), 32, 26, TREE, by_id),
        "32 participants, signal": (lambda r, n: people(r, n, round(n * 0.75), signal=1.2), 32, 26, LR, by_id),
        "The same, by row": (
            lambda r, n: people(r, n, round(n * 0.75), signal=1.2),
            32,
            26,
            LR,
            {"cluster_col": "unit"},
        ),
        "8 sites in 5 folds, noise": (recipes.sites, 8, 6, LR, {"cluster_col": "unit"}),
        "Leave one of 8 sites out, signal": (partial(recipes.sites, within=0.6), 8, 7, LR, by_site),
        "The same, signal between sites": (partial(recipes.sites, between=0.8), 8, 7, LR, by_site),
        "The same with a tree, signal within sites": (partial(recipes.sites, within=1.5), 8, 7, SHRUB, by_site),
        "Time-ordered folds, noise": (recipes.drifting, 240, 120, LR, {"folds": TimeSeriesSplit()}),
        "Three classes, leave one out, noise": (recipes.three_classes, 18, 17, LR, loo),
        "Three classes, 60 rows, signal": (partial(recipes.three_classes, signal=1), 60, 48, LR, {}),
    }
    header("Design", "Truth", "AUC", "Pooled AUC", "Standard error")
    for name, (make, n, n_trained, model, options) in designs.items():
        random, found = np.random.default_rng(len(name)), []
        for _ in range(runs):
            data, trained, new = make(random, n), make(random, n_trained), make(random, 400)
            features, truth = recipes.features_of(data), 0.5
            if "noise" not in name:
                fitted = clone(model).fit(trained[features], trained["y"])
                if "id_col" in options:
                    new = new.assign(p=fitted.predict_proba(new[features])[:, 1]).groupby("unit").mean()
                truth = sk.roc_auc_score(new["y"], new["p"]) if "id_col" in options else auc_on(fitted, new)
            result = cross_validate(data, "y", model, features, metrics=["AUC", "Pooled AUC"], nested=False, **options)
            found.append([truth, result["AUC"][0], result["Pooled AUC"][0]])
        error = np.std(np.diff(found)[:, 0]) / np.sqrt(runs)
        row(name, *(f"{value:.3f}" for value in [*np.mean(found, axis=0), error]))


def few_sites(runs):
    """The truth is the AUC of a model that learnt from all sites but one, on a new study of as many sites."""
    header("Leave one site out", "Truth", "AUC", "Pooled AUC", "Standard error", "Coverage, %")
    forest = RandomForestClassifier(10, min_samples_leaf=3)
    signals = {"noise": {}, "signal between them": {"between": 0.8}, "both signals": {"between": 0.8, "within": 1}}
    designs = [(n, "LR", LR, signal) for n in (3, 4, 5) for signal in signals]
    designs += [(3, name, model, signal) for name, model in [("kNN", KNN), ("forest", forest)] for signal in signals]
    signals["strong signal within them"] = {"within": 5}
    designs += [(3, "forest", forest, "strong signal within them")]
    options = {"cluster_col": "unit", "folds": LeaveOneGroupOut(), "metrics": ["AUC", "Pooled AUC"]}
    for n, name, model, signal in designs:
        random, found, intervals = np.random.default_rng(n), [], []
        for _ in range(runs):
            data, new = (recipes.sites(random, n, **signals[signal]) for _ in range(2))
            trained, features = data[data["unit"] > 0], recipes.features_of(data)
            truth = 0.5 if signal == "noise" else auc_on(clone(model).fit(trained[features], trained["y"]), new)
            result = cross_validate(data, "y", model, features, **options)
            found.append([truth, result["AUC"][0], result["Pooled AUC"][0]])
            intervals.append(te.confidence_intervals(result, metrics="AUC"))
        means, error = np.nanmean(found, axis=0), np.nanstd(np.diff(found)[:, 0]) / np.sqrt(runs)
        cells = (f"{value:.3f}" for value in [*means, error])
        row(f"{n} sites, {name}, {signal}", *cells, percent(covers(pd.concat(intervals).dropna(), means[0])))


def on_views(model, width=5):
    views = {"a": lambda x: np.asarray(x)[:, :width], "b": lambda x: np.asarray(x)[:, width:]}
    return {name: make_pipeline(FunctionTransformer(view), model) for name, view in views.items()}


def training(runs):
    header("Learner, rows, repeats", "Metrics", "False findings, %", "Coverage, %")
    classes = ["Accuracy", "AUC", "Brier", "d_Accuracy"]
    learners = {
        "LR, noise": (LR, 0, "binomial", classes),
        "Tree, signal": (TREE, 1, "binomial", classes),
        "LR, signal": (LR, 1, "binomial", classes),
        "LR, three classes, noise": (LR, 0, "multinomial", ["Overall Accuracy", "F1", "AUC"]),
        "Regression": (LinearRegression(), 0.5, "gaussian", ["RMSE", "MAE", "R2"]),
        "Regression tree": (DecisionTreeRegressor(), 0.5, "gaussian", ["RMSE", "MAE", "R2"]),
    }
    for (name, (model, signal, task, metrics)), (n, repeats) in product(learners.items(), product([60, 200], [1, 10])):
        if repeats > 1 and name not in ("LR, noise", "Tree, signal"):
            continue
        random, results = np.random.default_rng([n, repeats]), []
        options = {"repeats": repeats, "metrics": metrics, "nested": ["Predictions", "Process"]}
        options |= {"difficulty_col": "difficulty"} if task == "binomial" else {}
        for run in range(runs):
            data = recipes.two_views(random, n, signal, task)
            features = recipes.features_of(data)
            results.append(cross_validate(data, "y", on_views(model), features, random_state=run, **options))
        equal_learners(f"{name}, {n}, {repeats}", results, metrics)


def equal_learners(name, results, metrics):
    """The truth is the mean of all their estimates."""
    intervals, tests = (
        pd.concat(each(r, n_boot=200) for r in results) for each in (te.confidence_intervals, te.compare_models)
    )
    is_covered = covers(intervals, intervals.groupby("Metric")["Estimate"].transform("mean"))
    rates = [(tests["P"] < 0.05).groupby(tests["Metric"]), is_covered.groupby(intervals["Metric"])]
    row(name, ", ".join(metrics), *(", ".join(rate.agg(percent)[metrics]) for rate in rates))


class MeanDifference(ClassifierMixin, BaseEstimator):
    """A linear classifier on some columns, quick enough for leave-one-out."""

    def __init__(self, columns):
        self.columns = columns

    def fit(self, features, y):
        own, self.classes_ = np.asarray(features)[:, self.columns], np.arange(2)
        low, high = (own[y == label].sum(axis=0) / max((y == label).sum(), 1) for label in self.classes_)
        self.weights_, self.offset_ = high - low, logit(y.mean()) - (high - low) @ (high + low) / 2
        return self

    def predict_proba(self, features):
        p = expit(np.asarray(features)[:, self.columns] @ self.weights_ + self.offset_)
        return np.column_stack([1 - p, p])


def hard_training(runs):
    header("Linear learner", "Metrics", "False findings, %", "Coverage, %")
    designs = {
        "10 folds of 60 rows, 2 noise features": (60, 30, 0, 2, 10, ["Accuracy", "AUC"]),
        "Leave one of 30 out, 5 noise features": (30, 15, 0, 5, 30, ["Accuracy", "AUC"]),
        "Leave one of 30 out, 1 noise feature": (30, 15, 0, 1, 30, ["Accuracy", "AUC"]),
        "5 folds of 200 rows, 70 positive, weak signal": (200, 70, 0.5, 5, 5, ["Accuracy", "F1", "Sensitivity", "AUC"]),
    }
    for name, (n, positives, signal, width, n_folds, metrics) in designs.items():
        random, results = np.random.default_rng(n), []
        models = {"a": MeanDifference(slice(0, width)), "b": MeanDifference(slice(width, None))}
        for run in range(runs):
            data = recipes.independent(random, n, positives, signal, 2 * width)
            data[f"x{width}"] += signal * data["y"]
            results.append(cross_validate(data, "y", models, folds=n_folds, metrics=metrics, random_state=run))
        equal_learners(name, results, metrics)


def grouped_training(runs):
    header("Linear learner", "Metrics", "False findings, %", "Coverage, %")
    by_site, metrics = {"cluster_col": "unit", "folds": LeaveOneGroupOut()}, ["Accuracy", "AUC", "Brier"]
    weighted = {"cluster_col": "unit", "weight_col": "weight", "weight_type": "sampling", "weighted_fit": False}
    designs = {
        "Leave one of 3 sites out": (3, 40, by_site),
        "Leave one of 4 sites out": (4, 40, by_site),
        "Leave one of 10 sites out": (10, 20, by_site),
        "30 clusters of 6, sampling weights": (30, 6, weighted),
        "3 folds in a row, 60 cases": (60, 1, {"folds": KFold(3)}),
        "Time-ordered folds, 120 cases": (120, 1, {"folds": TimeSeriesSplit()}),
    }
    models = {"a": MeanDifference(slice(0, 3)), "b": MeanDifference(slice(3, None))}
    for (name, (n, rows, options)), signal in product(designs.items(), (0, 1)):
        random = np.random.default_rng(n)
        studies = (recipes.views_of_sites(random, n, rows, signal) for _ in range(runs))
        results = [
            cross_validate(data, "y", models, recipes.features_of(data), metrics=metrics, **options) for data in studies
        ]
        equal_learners(f"{name}, {'signal' if signal else 'noise'}", results, metrics)


def many_features(runs):
    header("Learner, rows, features, folds", "Metrics", "False findings, %", "Coverage, %")
    errors, classes = ["RMSE", "MAE", "R2"], ["Accuracy", "AUC", "Brier", "Log Loss"]
    designs = [
        ("Least squares, noise", LinearRegression(), 0, errors, 60, 30, 5),
        ("Least squares, noise", LinearRegression(), 0, errors, 60, 45, 5),
        ("Least squares, signal", LinearRegression(), 3, errors, 60, 40, 5),
        ("Least squares, strong signal", LinearRegression(), 10, errors, 60, 40, 5),
        ("Least squares, signal", LinearRegression(), 2, errors, 200, 160, 10),
        ("Least squares, noise", LinearRegression(), 0, errors, 40, 32, 20),
        ("Least squares, noise", LinearRegression(), 0, errors, 60, 70, 5),
        ("Ridge, signal", Ridge(), 1, errors, 60, 45, 5),
        ("LR, noise", LR, 0, classes, 60, 45, 5),
        ("LR, signal", LR, 2, classes, 60, 200, 5),
        ("Discriminant analysis, signal", LinearDiscriminantAnalysis(), 2, classes, 60, 40, 5),
    ]
    for name, model, signal, metrics, n, width, n_folds in designs:
        random, task = np.random.default_rng(width), "gaussian" if metrics is errors else "binomial"
        results = [
            cross_validate(
                recipes.two_views(random, n, signal, task, width).drop(columns="difficulty"),
                "y", on_views(model, width), folds=n_folds, metrics=metrics, random_state=run,
            )
            for run in range(runs)
        ]  # fmt: skip
        equal_learners(f"{name}, {n}, {width}, {n_folds}", results, metrics)


def power(runs):
    header("200 rows, LR against LR on noise", "Mean AUC", "Found, %")
    for repeats in (1, 10):
        random, found = np.random.default_rng(repeats), []
        for _ in range(runs):
            data = recipes.independent(random, 200, 100, 1.08, 10)
            result = cross_validate(data, "y", on_views(LR), recipes.features_of(data), repeats=repeats, metrics="AUC")
            found.append([result["AUC"][0], te.compare_models(result)["P"][0] < 0.05])
        row(f"{repeats} repeats", f"{np.mean(found, axis=0)[0]:.3f}", percent(np.array(found)[:, 1]))


def clusters(runs):
    random, runs = np.random.default_rng(0), 5 * runs
    metrics = ["Accuracy", "AUC", "MCC", "Average Precision", "Brier", "d_Accuracy"]
    many = recipes.clusters(random, np.ones((1, 2_000_000), int))
    y, p, d = many["y"], many["a"], many["difficulty"]
    is_right = (p >= 0.5) == y
    truth = [is_right.mean(), sk.roc_auc_score(y, p), np.corrcoef(y, p >= 0.5)[0, 1], sk.average_precision_score(y, p)]
    truth += [((p - y) ** 2).mean(), d[is_right].sum() / np.where(is_right, d, 1 - d).sum(), 1]
    truth = dict(zip([*metrics, "RMSE"], truth, strict=True))
    lognormal = np.ceil(random.lognormal(2, 1.5, (runs, 30))).clip(max=500).astype(int)
    weighted, clustered = {"weight_col": "weight", "weight_type": "sampling"}, {"cluster_col": "unit"}
    designs = {
        "30 of 20 rows": (np.full((runs, 30), 20), False, clustered),
        "10 of 20 rows": (np.full((runs, 10), 20), False, clustered),
        "30 of 1 to 500 rows": (lognormal, False, clustered),
        "One of 200 rows and 19 of 10": (np.tile([200] + [10] * 19, (runs, 1)), False, clustered),
        "30 of 1 to 500 rows, one outcome each": (lognormal, True, clustered),
        "30 of 1 to 500 rows, sampling weights": (lognormal, False, clustered | weighted),
        "200 single rows, sampling weights": (np.ones((runs, 200), int), False, weighted),
    }
    header("Clusters: coverage / false findings, %", *truth)
    for name, (sizes, is_shared, options) in designs.items():
        data, options = recipes.clusters(random, sizes, is_shared), options | {"by": "run"}
        classes, values = (
            {"difficulty_col": "difficulty", "metrics": metrics, **options},
            {"metrics": "RMSE", **options},
        )
        found = [
            te.confidence_intervals(data, "y", "a", **classes),
            te.confidence_intervals(data, "value", "value_a", **values),
        ]
        tests = [
            te.compare_models(data, "y", model_cols=["a", "b"], **classes),
            te.compare_models(data, "value", model_cols=["value_a", "value_b"], **values),
        ]
        found, tests = pd.concat(found).groupby("Metric"), pd.concat(tests).groupby("Metric")
        cells = ((covers(found.get_group(m), truth[m]), tests.get_group(m)["P"] < 0.05) for m in truth)
        row(name, *(" / ".join(map(percent, cell)) for cell in cells))


def few_positives(runs):
    header("Positives, negatives, AUC", "Coverage, %", "With twice the spread", "Wald")
    random = np.random.default_rng(0)
    for design in [(5, 95, 0.95), (5, 495, 0.95), (10, 90, 0.9), (15, 15, 0.95), (10, 990, 0.95), (100, 100, 0.8)]:
        cells = []
        for spread, prefix in [(1, ""), (2, ""), (1, "Wald ")]:
            ends = {f"{prefix}Lower CI": "Lower", f"{prefix}Upper CI": "Upper"}
            data = recipes.binormal(random, *design, 10 * runs, spread)
            result = te.evaluate(data, "y", "p", by="run", metrics=list(ends), nested=False)
            cells.append(percent(covers(result.rename(columns=ends), design[2])))
        row(", ".join(map(str, design)), *cells)


def heavy_tails(runs):
    header("Errors: coverage of RMSE / MAE, %", "30 rows", "200 rows", "2,000 rows")
    random = np.random.default_rng(0)
    errors = {
        "Normal": random.standard_normal,
        "Laplace": lambda n: random.laplace(size=n),
        "Student's t, 3 degrees of freedom": partial(random.standard_t, 3),
        "Centred lognormal": lambda n: random.lognormal(size=n) - np.exp(0.5),
    }
    rmses = [1, 2**0.5, 3**0.5, (np.e * (np.e - 1)) ** 0.5]
    for (name, draw), rmse in zip(errors.items(), rmses, strict=True):
        truth, cells = {"RMSE": rmse, "MAE": np.abs(draw(4_000_000)).mean()}, []
        for n in (30, 200, 2000):
            data = pd.DataFrame({"run": np.arange(5 * runs).repeat(n), "y": random.normal(size=5 * runs * n)})
            data["p"] = data["y"] + draw(len(data))
            found = te.confidence_intervals(data, "y", "p", by="run", metrics=list(truth), n_boot=200)
            cells.append(" / ".join(percent(covers(found[found["Metric"] == m], truth[m])) for m in truth))
        row(name, *cells)


def chance(runs):
    header("By chance", "%")
    metrics = ["Balanced Accuracy", "Accuracy", "F1", "Sensitivity", "Specificity", "AUC"]
    data = recipes.clusters(np.random.default_rng(0), np.ones((5 * runs, 200), int))
    tests = te.compare_models(data, "y", model_cols=["a", "b"], by="run", metrics=metrics, n_boot=300)
    is_favoured = tests.groupby("run")["P"].min() * len(metrics) < 0.05
    row("One of two equal models is favoured by Holm's rule over six metrics, as in the report", percent(is_favoured))
    random, beats, favours = np.random.default_rng(0), [], []
    for run in range(3 * runs):
        data = recipes.participants(random, 20, 10, rows=20).assign(p=random.random(20).repeat(20))
        result = te.evaluate(data, "y", "p", cluster_col="unit", metrics="AUC")
        beats.append(result["AUC"][0] > te.baseline(result, random_state=run).set_index("Measure")["AUC"]["Max"])
    row("A model that guesses once for each participant beats the best baseline run", percent(beats))
    for run in range(runs):
        data = recipes.participants(random, 32, 24)
        models = {"knn": KNN, "constant": DummyClassifier()}
        result = cross_validate(data, "y", models, "x0", id_col="unit", repeats=10, metrics="AUC", random_state=run)
        favours.append(te.compare_models(result)["P"][0] < 0.05)
    row("kNN on noise differs from the constant model; 32 participants, 10 repeats", percent(favours))


def stratification(runs):
    header("Range of the folds' prevalences", "Ours", "StratifiedGroupKFold")
    for name, sizes, n_folds in [
        ("111 of 4 rows, 10 folds", [4] * 111, 10),
        ("30 of 2 to 60 rows, 5 folds", range(2, 62, 2), 5),
    ]:
        random, ranges = np.random.default_rng(0), []
        for run in range(runs // 8):
            data = recipes.sites(random, len(sizes), max(sizes))
            data = data[data.groupby("unit").cumcount() < np.array(sizes)[data["unit"]]]
            for folds in (n_folds, StratifiedGroupKFold(n_folds, shuffle=True)):
                options = {"cluster_col": "unit", "folds": folds, "random_state": run}
                table = te.unnest(cross_validate(data, "y", DummyClassifier(), **options), "Predictions")
                ranges.append(np.ptp(table.groupby("Fold")["Target"].mean()))
        row(name, *(f"{mean:.3f}" for mean in np.reshape(ranges, (-1, 2)).mean(axis=0)))


SECTIONS = [
    ranking,
    few_sites,
    training,
    hard_training,
    grouped_training,
    many_features,
    power,
    clusters,
    few_positives,
    heavy_tails,
    chance,
    stratification,
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", help=", ".join(each.__name__ for each in SECTIONS))
    parser.add_argument("--scale", type=float, default=1)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", te.UndefinedMetricWarning)
    for section in SECTIONS:
        if section.__name__ in (arguments.sections or [section.__name__]):
            section(round(400 * arguments.scale))
