"""How often the intervals of compare_groups and pool_groups hold the truth, and how often equal groups differ.

    python benchmarks/groups.py [--runs 1000] [--n-boot 300] [compare] [pool] [trained]

Exits with 1 if a coverage is outside 92.5 to 98%, or a test of equal groups rejects more than 7% of the time.
"""

import argparse
import warnings
from functools import cache

import numpy as np
import pandas as pd
from harness import header
from recipes import covers, features_of, independent
from scipy.special import expit, logit, ndtr, ndtri
from sklearn.linear_model import LogisticRegression

import tidyeval_cd as te
from tidyeval_cd.inference.links import Link
from tidyeval_cd.plots.choosing import declaration

CLASSIFICATION = ["Accuracy", "Sensitivity", "AUC", "MCC", "Brier"]
METRICS = [*CLASSIFICATION, "RMSE", "Bias"]
# The distance between the classes' mean scores, and the scale of the errors.
USUAL, WORSE = (1.53, 1.0), (1.0, 1.25)


def scored(random, run, group, unit, quality, prevalence=0.5, shared=0.0):
    """`shared` is the part of the noise that belongs to the unit, and `quality` is each row's."""
    (distance, scale), y = quality, random.random(run.size) < prevalence

    def noise(sign=1):
        of_unit = random.normal(size=unit.max() + 1)[unit]
        return sign * shared**0.5 * of_unit + (1 - shared) ** 0.5 * random.normal(size=run.size)

    value = random.normal(size=run.size)
    data = {"run": run, "group": group, "unit": unit, "y": y * 1, "p": expit(distance * (y - 0.5) + noise(2 * y - 1))}
    return pd.DataFrame(
        data | {"value": value, "fitted": value + scale * noise(), "w": random.lognormal(0, 0.6, y.size)}
    )


def on_both(function, data, **options):
    """A function's frames for classification and for regression, as one."""
    columns = {("y", "p"): CLASSIFICATION, ("value", "fitted"): ["RMSE", "Bias"]}
    return pd.concat(function(data, *each, metrics=metrics, **options) for each, metrics in columns.items())


@cache
def truth(quality, prevalence):
    run = np.zeros(2_000_000, int)
    data = scored(np.random.default_rng(1), run, run, run, quality, prevalence)
    return on_both(te.evaluate, data, nested=False)[METRICS].max()


def rows(n_first, n_second):
    def layout(random, runs):
        unit = np.arange(runs * (n_first + n_second))
        return unit // (n_first + n_second), unit % (n_first + n_second) >= n_first, unit

    return layout


def clusters(n, spanning, sizes=None):
    """Each cluster is in one group, or has a share of its own of its rows in each."""

    def layout(random, runs):
        drawn = np.minimum(np.ceil(random.lognormal(2, 1.5, runs * n)), 500).astype(int)
        unit = np.arange(runs * n).repeat(drawn if sizes is None else np.tile(sizes, runs))
        share = random.beta(2, 2, runs * n) if spanning else np.arange(runs * n) % 2
        return unit // n, random.random(unit.size) < share[unit], unit

    return layout


CLUSTERED = {"cluster_col": "unit"}
# The layout, the prevalence, the part of the noise that a unit shares, and the call's options.
COMPARED = {
    "300 and 300 rows": (rows(300, 300), 0.5, 0, {}),
    "40 and 500 rows": (rows(40, 500), 0.5, 0, {}),
    "100 and 1,000 rows, 15% positive": (rows(100, 1000), 0.15, 0, {}),
    "200 and 200 rows, sampling weights": (rows(200, 200), 0.5, 0, {"weight_col": "w"}),
    "30 and 30 unequal clusters": (clusters(60, False), 0.5, 0.3, CLUSTERED),
    "30 unequal clusters that span both": (clusters(30, True), 0.5, 0.3, CLUSTERED),
    "60 participants of 8 rows in both": (clusters(60, True, [8] * 60), 0.5, 0.6, CLUSTERED),
}


def print_row(name, values):
    print(f"| {name} | " + " | ".join(f"{100 * each:.1f}" for each in values) + " |", flush=True)
    return list(values)


def share(found, is_so):
    """For each metric, the share of those runs that have an interval."""
    return is_so[found["Lower"].notna()].groupby(found["Metric"].dropna()[found["Lower"].notna()]).mean()[METRICS]


def compare(runs, n_boot):
    sizes, coverages = {}, {}
    for name, (layout, prevalence, shared, options) in COMPARED.items():
        for second in (USUAL, WORSE):
            random = np.random.default_rng(0)
            run, group, unit = layout(random, runs)
            data = scored(random, run, group, unit, np.where(group[:, None], second, USUAL).T, prevalence, shared)
            found = on_both(te.compare_groups, data, by="run", group_col="group", n_boot=n_boot, **options)
            found = found.reset_index(drop=True)
            if second is USUAL:
                sizes[name] = share(found, found["P"] < 0.05)
            else:
                gap = truth(WORSE, prevalence) - truth(USUAL, prevalence)
                coverages[name] = share(found, covers(found, found["Metric"].map(gap)))
    header("Equal groups found to differ, %", *METRICS)
    rejected = [each for name, values in sizes.items() for each in print_row(name, values)]
    header("A real gap covered, %", *METRICS)
    return [each for name, values in coverages.items() for each in print_row(name, values)], rejected


# The number of sites, their median size, the rows of a cluster, and the standard deviation of their quality.
POOLED = {
    "5 sites of about 200, alike": (5, 200, None, 0.0),
    "5 sites of about 200, differing": (5, 200, None, 0.25),
    "20 sites of about 60, alike": (20, 60, None, 0.0),
    "20 sites of about 60, differing": (20, 60, None, 0.25),
    "10 sites of about 30 unequal clusters, alike": (10, 30, "unequal", 0.0),
    "10 sites of about 30 unequal clusters, differing": (10, 30, "unequal", 0.25),
}


def site_quality(effect):
    """A site's effect moves the logit of its accuracy and the log of its RMSE."""
    return 2 * ndtri(expit(logit(ndtr(USUAL[0] / 2)) + effect)), np.exp(effect)


@cache
def truth_by_effect():
    return pd.DataFrame({effect: truth(site_quality(effect), 0.3) for effect in np.linspace(-0.9, 0.9, 5)}).T


def site_truths(metric, spread):
    """A metric's true values in evenly spread sites, and in the typical one: their mean on the scale of the pooling."""
    known, link = truth_by_effect()[metric], Link(*declaration(metric).limits)
    curve = np.polyfit(known.index, link.scaled(known.to_numpy()), 3)
    scaled = np.polyval(curve, spread * ndtri((np.arange(200) + 0.5) / 200))
    return link.unscaled(scaled), link.unscaled(scaled.mean())


def pool(runs, n_boot):
    means, predictions = {}, {}
    for name, (n_sites, size, rows_each, spread) in POOLED.items():
        random = np.random.default_rng(0)
        site = np.arange(runs * n_sites).repeat(np.ceil(size * random.lognormal(0, 0.6, runs * n_sites)).astype(int))
        unit = np.arange(site.size).repeat(np.ceil(random.lognormal(1, 1, site.size)).astype(int) if rows_each else 1)
        site, quality = site[unit], site_quality(spread * random.normal(size=runs * n_sites)[site[unit]])
        data = scored(random, site // n_sites, site % n_sites, unit, quality, 0.3, 0.3 if rows_each else 0)
        found = on_both(
            te.pool_groups, data, by="run", group_col="group", n_boot=n_boot, **(CLUSTERED if rows_each else {})
        )
        by_metric = [(found[found["Metric"] == metric], *site_truths(metric, spread)) for metric in METRICS]
        means[name] = [covers(own, typical).mean() for own, _, typical in by_metric]
        if spread:
            ends = "Prediction Lower", "Prediction Upper"
            predictions[name] = [np.mean([covers(own, new, ends) for new in many]) for own, many, _ in by_metric[:-1]]
    header("The typical site covered, %", *METRICS)
    covered = [each for name, values in means.items() for each in print_row(name, values)]
    # No site has a bias.
    header("A new site covered, %", *METRICS[:-1])
    return covered + [each for name, values in predictions.items() for each in print_row(name, values)], []


def trained(runs, n_boot):
    """Logistic regression under five folds. The groups are equal, since they are the two sides of a useless feature."""
    metrics, rejected = ["Accuracy", "AUC", "Brier"], []
    header("Cross-validated, equal groups found to differ, %", *metrics)
    for name, signal in {"200 rows of noise": 0.0, "200 rows, AUC 0.76": 1.0}.items():
        p = []
        for seed in range(runs // 4):
            random = np.random.default_rng(seed)
            data = independent(random, 200, 100, signal).eval("group = x1 > 0")
            models = {"lr": LogisticRegression()}
            result = te.cross_validate(data, "y", models, feature_cols=features_of(data), metrics=metrics)
            p.append(te.compare_groups(result, group_col="group", source_data=data, n_boot=n_boot)["P"])
        rejected += print_row(name, np.mean(np.array(p) < 0.05, axis=0))
    return [], rejected


if __name__ == "__main__":
    parts = {part.__name__: part for part in (compare, pool, trained)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--n-boot", type=int, default=300)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", te.UndefinedMetricWarning)
    results = [parts[name](arguments.runs, arguments.n_boot) for name in arguments.parts]
    coverages, sizes = (np.concatenate(each) for each in zip(*results, strict=True))
    raise SystemExit(not (((coverages >= 0.925) & (coverages <= 0.98)).all() and (sizes <= 0.07).all()))
