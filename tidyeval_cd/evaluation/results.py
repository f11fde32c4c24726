"""Working with a result: opening its nested tables, and picking its metrics."""

from typing import Any

import numpy as np

from tidyeval_cd.errors import InputError, listing
from tidyeval_cd.frames.source import Source, as_names
from tidyeval_cd.inputs.request import Names
from tidyeval_cd.metrics.selection import catalogue_names
from tidyeval_cd.options import check_choice


def unnest(results: Any, name: str) -> Any:
    """Stack one of a result's nested tables into a long frame that starts with the group columns.

    Parameters
    ----------
    results
        A result, also after filtering, sorting or concatenation.
    name
        The nested column, such as ``"Predictions"`` or ``"Confusion Matrix"``.

    Examples
    --------
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> data = pd.DataFrame({"site": [*"abab"], "y": [0, 0, 1, 1], "p": [0.1, 0.6, 0.4, 0.9]})
    >>> te.unnest(te.evaluate(data, "y", "p", by="site", metrics=["AUC"]), "Predictions")
      site  Target  Prediction  Predicted Class  Row
    0    a       0         0.1                0    0
    1    a       1         0.4                0    2
    2    b       0         0.6                1    1
    3    b       1         0.9                1    3
    """
    source = Source(results, "results")
    library, kinds = source.library, column_kinds(source)
    nested = [column for column, kind in kinds.items() if kind == "nested"]
    if not nested:
        raise InputError("results has no nested tables. It needs at least one row, evaluated with nested=True.")
    name = check_choice("name", name if name in nested else str(name).replace("_", " "), nested)
    sizes, columns = library.explode(source.frame[name])
    rows = np.repeat(np.arange(source.n_rows), sizes)
    keys = [key for key in key_names(source) if key not in columns]
    return library.from_columns({key: library.take(source.frame[key], rows) for key in keys} | columns)


def select_metrics(results: Any, additional_includes: Names | None = None) -> Any:
    """Keep a result's group columns and metrics, without ``N`` and the nested tables.

    Parameters
    ----------
    results
        A result of `evaluate` or of a function like it.
    additional_includes
        Other columns to keep, at the end.

    Examples
    --------
    >>> import pandas as pd
    >>> import tidyeval_cd as te
    >>> data = pd.DataFrame({"site": [*"abab"], "y": [0, 0, 1, 1], "p": [0.1, 0.6, 0.4, 0.9]})
    >>> te.select_metrics(te.evaluate(data, "y", "p", by="site", metrics=["AUC"]))
      site  AUC
    0    a  1.0
    1    b  1.0
    """
    source = Source(results, "results")
    extra = [
        source.column(name, "additional_includes").name for name in as_names("additional_includes", additional_includes)
    ]
    metrics = metric_names(source)
    if not metrics:
        raise InputError(f"results has no metric columns, only {listing(source.names, 20)}.")
    return source.library.select(source.frame, list(dict.fromkeys([*key_names(source), *metrics, *extra])))


def column_kinds(source: Source) -> dict[Any, str]:
    return {name: source.library.kind(source.column(name, "results").native) for name in source.names}


def metric_names(source: Source) -> list[Any]:
    """The catalogue's columns, and any other fractional ones after the groups: those are the user's own metrics."""
    kinds, known = column_kinds(source), catalogue_names()
    first = next((i for i, name in enumerate(source.names) if name == "N" or name in known), len(kinds))
    return [name for name in source.names[first:] if name != "N" and (name in known or kinds[name] == "float")]


def key_names(source: Source) -> list[Any]:
    """The columns that tell a result's rows apart: its groups, and any labels the user has added."""
    others = {"N", "Positive Class", *metric_names(source)}
    return [name for name, kind in column_kinds(source).items() if kind != "nested" and name not in others]
