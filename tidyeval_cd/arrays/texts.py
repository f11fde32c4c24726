"""Sorting many short texts, such as IDs, as numbers."""

import numpy as np

from tidyeval_cd.arrays.codes import encode
from tidyeval_cd.arrays.compiled import Array, kernel

# In bytes. Every text is read as far as the longest.
LONGEST_RANKED = 64
_ROOM = 1 << 61


def rank_texts(joined: Array, sizes: Array) -> Array:
    """Number some texts from 0 in the order of their bytes, which for UTF-8 is that of their characters."""
    starts = np.cumsum(sizes, dtype=np.int64) - sizes
    keys, span = np.zeros(sizes.size, np.int64), 1
    for position in range(int(sizes.max())):
        digits = np.empty(sizes.size, np.int16)
        _read(joined, starts, sizes, position, digits)
        low, base = digits.min(), int(np.ptp(digits)) + 1
        if span * base > _ROOM:
            ranked = encode(keys, 0, span - 1)
            if ranked.n_levels == sizes.size:
                return ranked.codes
            keys, span = ranked.codes.astype(np.int64), ranked.n_levels
        if base > 1:
            keys *= base
            keys += digits - low
            span *= base
    return encode(keys, 0, span - 1).codes


@kernel
def _read(joined: Array, starts: Array, sizes: Array, position: int, out: Array) -> None:
    """Each text's byte at a position, or -1 past its end."""
    for i in range(out.size):
        out[i] = joined[starts[i] + position] if position < sizes[i] else -1
