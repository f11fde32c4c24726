"""Comparing results from any frame library."""

import math
import warnings
from contextlib import contextmanager

import narwhals as nw
import pandas as pd
import pytest

import tidyeval_cd as te


def columns(frame):
    """A frame as a dict of lists, with None for every kind of missing value."""
    found = nw.from_native(frame, eager_only=True).to_dict(as_series=False)
    return {name: [None if _is_missing(value) else value for value in values] for name, values in found.items()}


def row(frame):
    """The only row of a frame, as a dict."""
    assert len(frame) == 1
    return {name: values[0] for name, values in columns(frame).items()}


def assert_same(actual, expected, tolerance=1e-9):
    """Both have the same columns in the same order, and the same values."""
    actual, expected = (each if isinstance(each, dict) else columns(each) for each in (actual, expected))
    assert list(actual) == list(expected)
    for name, values in expected.items():
        close = [pytest.approx(v, rel=tolerance, abs=1e-12) if isinstance(v, float) else v for v in values]
        assert actual[name] == close, name


@contextmanager
def allowing_undefined():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", te.UndefinedMetricWarning)
        yield


def flat(data, *args, **options):
    """`evaluate` without nested tables or the warning about undefined metrics."""
    with allowing_undefined():
        return te.evaluate(data, *args, nested=False, **options)


def _is_missing(value):
    return value is None or value is pd.NA or value is pd.NaT or (isinstance(value, float) and math.isnan(value))
