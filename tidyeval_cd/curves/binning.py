"""Putting scores in bins without sorting them."""

import numpy as np

from tidyeval_cd.arrays.compiled import Array, kernel
from tidyeval_cd.cases import Cases


def find_bins(cases: Cases, edges: Array) -> Array:
    """How many edges lie below each case's score. `edges` has a rising row for each group."""
    n_edges = edges.shape[1]
    found = np.zeros(len(cases), np.int32)
    if n_edges:
        with np.errstate(all="ignore"):
            per_unit = (n_edges - 1) / (edges[:, -1] - edges[:, 0])
        padded = np.empty((len(edges), n_edges + 2))
        padded[:, 0], padded[:, 1:-1], padded[:, -1] = -np.inf, edges, np.inf
        _find_bins(cases.scores[0], cases.group, padded, np.where(np.isfinite(per_unit), per_unit, 0), found)
    return found


@kernel
def _find_bins(values: Array, group: Array, edges: Array, per_unit: Array, out: Array) -> None:
    last = edges.shape[1] - 2
    for i in range(values.size):
        g, value = np.uint32(group[i] if group.size else 0), values[i]
        # Evenly spaced edges need no search.
        guess = (value - edges[g, 1]) * per_unit[g] + 1
        found = np.uint32(min(guess, last) if guess > 0 else 0)
        if not edges[g, found] < value <= edges[g, found + 1]:
            low, span = 0, last + 1
            while span > 1:
                half = span // 2
                low += half * (value > edges[g, low + half])
                span -= half
            found = np.uint32(low)
        out[i] = found
