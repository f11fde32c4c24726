"""The array routines against numpy, at sizes that reach their threaded and tie-settling paths."""

import math

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from tests.helpers import flat, row
from tidyeval_cd.arrays.codes import combine
from tidyeval_cd.arrays.grouping import Grouping
from tidyeval_cd.arrays.means import exact_means
from tidyeval_cd.arrays.sorting import group_bounds, sort_rows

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
