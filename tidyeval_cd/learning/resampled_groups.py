"""Whose rows a resampler gives back."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import pairwise_distances_argmin

from tidyeval_cd.arrays.compiled import Array


def resampled_groups(resampler: Any, before: tuple[Any, Any], after: tuple[Any, Any], groups: Array) -> Array:
    """The group of each row after resampling. A synthetic row goes with the nearest real one of its class."""
    (old_labels, new_labels), n_old = (np.asarray(each[1]).ravel() for each in (before, after)), groups.size
    sources = getattr(resampler, "sample_indices_", None)
    if sources is not None and np.array_equal(old_labels[sources], new_labels):
        return groups[sources]
    both = _as_numbers(before[0], after[0])
    old, new, sources = both[:n_old], both[n_old:], np.full(new_labels.size, -1)
    # Oversamplers put the real rows first, which tells equal rows apart.
    if new_labels.size >= n_old and not (new[:n_old] != old).sum():
        sources[:n_old] = np.arange(n_old)
    for label in np.unique(new_labels[sources < 0]):
        rows, alike = np.flatnonzero((sources < 0) & (new_labels == label)), np.flatnonzero(old_labels == label)
        alike = alike if alike.size else np.arange(n_old)
        sources[rows] = alike[pairwise_distances_argmin(new[rows], old[alike])]
    return groups[sources]


def _as_numbers(old: Any, new: Any) -> Any:
    """Both sets of rows in one matrix, with a column for each category."""
    if sparse.issparse(old):
        return sparse.vstack([old, new], format="csr")
    frame = pd.DataFrame(np.concatenate([np.asarray(old), np.asarray(new)])).infer_objects()
    return np.nan_to_num(pd.get_dummies(frame).to_numpy(np.float64))
