"""Simulated predictions for the benchmarks."""

import numpy as np
import polars as pl


def binomial(n, seed=0, **keys):
    """Targets `y`, probabilities `p`, difficulties `d`, and a shuffled key with that many levels for each keyword."""
    random = np.random.default_rng(seed)
    y = random.integers(0, 2, n)
    p = 1 / (1 + np.exp(0.5 - y - random.normal(size=n)))
    return pl.DataFrame({"y": y, "p": p, "d": random.random(n), **_keys(random, n, keys)})


def multinomial(n, n_classes, seed=0, **keys):
    random = np.random.default_rng(seed)
    y = random.integers(0, n_classes, n)
    p = random.random((n_classes, n))
    p[y, np.arange(n)] += 0.5
    p /= p.sum(axis=0)
    return pl.DataFrame({"y": y, **{f"p_{k}": p[k] for k in range(n_classes)}, **_keys(random, n, keys)})


def gaussian(n, seed=0, **keys):
    random = np.random.default_rng(seed)
    y = random.gamma(9, 5, n)
    return pl.DataFrame({"y": y, "p": np.abs(y + random.normal(0, 5, n)), **_keys(random, n, keys)})


def as_text(name):
    return pl.format(name + "_{}", name).alias(name)


def _keys(random, n, keys):
    return {name: random.integers(0, n_levels, n) for name, n_levels in keys.items()}
