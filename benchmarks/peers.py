"""The same work, as users of other libraries would write it. Each function gives named calls on a polars frame."""

import polars as pl
import polars_ds as pds
import rapidstats
from sklearn import metrics as sk

Y, P = pl.col("y"), pl.col("p")


def scikit_learn(y, p, weight=None):
    options = {"sample_weight": weight}
    return (
        sk.roc_auc_score(y, p, **options),
        sk.average_precision_score(y, p, **options),
        sk.confusion_matrix(y, p >= 0.5, **options),
    )


def rapid(y, p, weight=None):
    metrics, options = rapidstats.metrics, {"sample_weight": weight}
    return (
        metrics.roc_auc(y, p, **options),
        metrics.average_precision(y, p, **options),
        metrics.confusion_matrix(y, p >= 0.5, **options),
    )


def polars_ds(data, by=None):
    metrics = pds.query_binary_metrics("y", "p")
    return data.group_by(by).agg(metrics) if by else data.select(metrics)


def binomial(data, by=None):
    if by:
        return {
            "polars-ds": lambda: polars_ds(data, by),
            "polars by hand": lambda: binomial_by_hand(data, by),
        }
    return {
        "polars-ds": lambda: polars_ds(data),
        "rapidstats": lambda: rapid(data["y"], data["p"]),
        "scikit-learn": lambda: scikit_learn(data["y"].to_numpy(), data["p"].to_numpy()),
    }


def binomial_by_hand(data, by):
    """AUC from ranks, average precision ignoring ties, Brier and the counts."""
    positives, called = Y.sum(), P >= 0.5
    ranked = Y.sort_by(P, descending=True)
    return data.group_by(by).agg(
        auc=((P.rank() * Y).sum() - positives * (positives + 1) / 2) / (positives * (pl.len() - positives)),
        ap=(ranked * ranked.cum_sum() / ranked.cum_count()).sum() / positives,
        brier=((P - Y) ** 2).mean(),
        tp=(called & (Y == 1)).sum(),
        called=called.sum(),
        positives=positives,
    )


def one_vs_rest(data, n_classes):
    areas = [pds.query_roc_auc((k == Y).cast(pl.UInt32), f"p_{k}").alias(str(k)) for k in range(n_classes)]
    return {"polars-ds": lambda: data.select(areas)}


def gaussian(data, by=None):
    error, centred = P - Y, Y - Y.mean()
    rmse, rse = (error**2).mean().sqrt(), (error**2).sum() / (centred**2).sum()
    metrics = {
        "RMSE": rmse,
        "MAE": error.abs().mean(),
        "NRMSE(IQR)": rmse / (Y.quantile(0.75, "linear") - Y.quantile(0.25, "linear")),
        "RRSE": rse.sqrt(),
        "RAE": error.abs().sum() / centred.abs().sum(),
        "RMSLE": ((P.log1p() - Y.log1p()) ** 2).mean().sqrt(),
        "R2": 1 - rse,
    }
    lazy = data.lazy()
    return {"polars by hand": (lazy.group_by(by).agg(**metrics) if by else lazy.select(**metrics)).collect}
