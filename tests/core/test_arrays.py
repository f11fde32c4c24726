"""The array routines against numpy, at sizes that reach their threaded and tie-settling paths."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics as sk

from tests.helpers import flat, row
from tidyeval_cd.arrays.codes import combine
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.means import exact_means
from tidyeval_cd.arrays.sorting import group_bounds, group_order, order_by, sort_rows
from tidyeval_cd.frames.polars_library import LIBRARY as POLARS
from tidyeval_cd.inference.resampling import _pick

RANDOM = np.random.default_rng(0)
N = 5000
VALUES = {
    "spread": RANDOM.normal(size=N) * 10.0 ** RANDOM.integers(-300, 300, N),
    "crowded near 1": 1 - RANDOM.integers(0, 20_000, N) * 2.0**-53,
    "few and signed zeros": RANDOM.choice([-1.0, -0.0, 0.0, 5e-324, 1.0], N),
}


@pytest.mark.parametrize("kind", VALUES)
@pytest.mark.parametrize("n_groups", [1, 7, 1500])
def test_sorting_keeps_rows_and_finds_exactly_the_ties(kind, n_groups):
    values, group = VALUES[kind], np.random.default_rng(1).integers(0, n_groups, N, dtype=np.int32)
    found = sort_rows(values, group, group_bounds(group, n_groups, N))
    rows = found.rows()
    assert np.array_equal(rows, np.lexsort((values, group)))
    runs, together = found.keys >> np.uint64(found.shift), np.diff(group[rows]) == 0
    assert np.array_equal((runs[1:] == runs[:-1])[together], (values[rows][1:] == values[rows][:-1])[together])


@pytest.mark.parametrize("n_levels", [5, 100_000])
def test_combined_codes_are_sorted_pairs(n_levels):
    outer, inner = np.random.default_rng(2).integers(0, n_levels, (2, N), dtype=np.int32)
    found = combine(outer, n_levels, inner, n_levels)
    assert np.array_equal(found.codes, np.unique(outer.astype(int) * n_levels + inner, return_inverse=True)[1])
    assert np.array_equal(found.codes[found.examples], np.arange(found.n_levels))


def test_exact_means_survive_cancellation():
    values = np.array([1e9, math.pi, -1e9, math.e, 0.1, 0.7])
    means = exact_means(values, Grouping.of(6, np.int32([0, 0, 0, 0, 1, 1]), 2))
    assert means.tolist() == [(math.pi + math.e) / 4, 0.4]


@pytest.mark.parametrize("options", [{}, {"weight_col": "w"}, {"by": "g"}])
def test_large_input_agrees_with_scikit_learn(options):
    random, n = np.random.default_rng(3), 1_100_000
    y = random.integers(0, 2, n)
    data = pd.DataFrame({"y": y, "p": (random.random(n) + 0.3 * y) / 1.3, "w": random.integers(1, 3, n), "g": "one"})
    weight = data["w"] if "weight_col" in options else None
    found = row(flat(data, "y", "p", **options))
    assert found["AUC"] == pytest.approx(sk.roc_auc_score(y, data["p"], sample_weight=weight), rel=1e-11)
    assert found["Brier"] == pytest.approx(np.average((data["p"] - y) ** 2, weights=weight), rel=1e-11)


@pytest.mark.parametrize("n_rows", [1001, 1_000_001])
def test_values_by_group_keep_their_order(n_rows):
    group = np.random.default_rng(3).integers(0, 40, n_rows, dtype=np.int32)
    assert np.array_equal(group_order(group, group_bounds(group, 41, n_rows)), np.argsort(group, kind="stable"))


@pytest.mark.parametrize("decimals", [1, 12])
def test_quantiles_of_large_groups_are_numpys(decimals):
    random, levels = np.random.default_rng(4), [0, 1e-5, 0.25, 0.5, 0.85, 1]
    group = np.append(random.integers(0, 2, 300_000), [2, 3, 3]).astype(np.int32)
    values = random.normal(size=group.size).round(decimals)
    found = Grouping.of(group.size, group, 5).quantiles(values, levels)
    expected = [np.quantile(values[group == each], levels) for each in range(4)]
    np.testing.assert_allclose(found.T, [*expected, [np.nan] * 6], atol=1e-12)


@pytest.mark.parametrize("kind", VALUES)
def test_rows_are_ordered_by_several_keys(kind):
    random = np.random.default_rng(5)
    keys, group = [VALUES[kind], random.integers(0, 3, N) * 1.0], random.integers(0, 30, N, dtype=np.int32)
    assert np.array_equal(order_by(keys, group, 30), np.lexsort([*keys[::-1], group]))


@pytest.mark.parametrize("longest", [3, 12, 17])
def test_many_text_ids_are_sorted_as_python_sorts_them(longest):
    random, letters = (
        np.random.default_rng(6),
        ["\0", " ", *"0123456789abcdefghijklmnopqrstuvwxyzABCDEFé日", "\U0001f600"],
    )
    picks = random.integers(0, len(letters), (60_000, longest)).tolist()
    ids = {
        "".join(letters[i] for i in each[: max(each[0] % (longest + 1), number % 4)])
        for number, each in enumerate(picks)
    }
    ranks, _ = POLARS.ranks(pl.Series(ids := list(ids)))
    assert [ids[position] for position in np.argsort(ranks)] == sorted(ids)


def test_resamples_pick_each_case_alike_and_independently():
    counts = np.zeros((4000, 1027), np.uint8)
    _pick(np.random.SFC64(0).random_raw(len(counts)), counts)
    assert set(counts.sum(axis=1)) == {1027}
    assert stats.chisquare(counts.sum(axis=0)).pvalue > 0.01
    seen = np.bincount(counts.clip(max=6).ravel())
    assert (
        stats.chisquare(seen, np.diff([0, *stats.binom.cdf(range(6), 1027, 1 / 1027), 1]) * counts.size).pvalue > 0.01
    )
    assert abs(np.corrcoef(counts[1:].ravel(), counts[:-1].ravel())[0, 1]) < 0.002
