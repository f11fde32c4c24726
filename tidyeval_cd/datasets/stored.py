"""The example data that comes with the package. `library` is "pandas", "polars" or "pyarrow"."""

from pathlib import Path
from typing import Any

from tidyeval_cd.files.read import read_table

_IN_WHEEL = Path(__file__).with_name("data")
_FOLDER = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[2] / "data"


def participant_scores(library: str = "pandas") -> Any:
    """Made-up scores of 10 participants in 3 sessions, with age and diagnosis (Ludvig Renbo Olsen, cvms)."""
    return read_table(_FOLDER / "participant_scores.csv", library=library)


def participant_predictions(library: str = "pandas") -> Any:
    """Simulated probabilities of two models for 60 participants at 4 visits, with diagnosis and difficulty."""
    return read_table(_FOLDER / "participant_predictions.csv", library=library)


def musicians(library: str = "pandas") -> Any:
    """60 made-up musicians in four classes (Ludvig Renbo Olsen, cvms)."""
    return read_table(_FOLDER / "musicians.csv", library=library)


def predicted_musicians(library: str = "pandas") -> Any:
    """Three classifiers' predictions of `musicians`, from 3 repeats of 5 folds (Ludvig Renbo Olsen, cvms)."""
    return read_table(_FOLDER / "predicted_musicians.csv", library=library)


def wa_churn(library: str = "pandas") -> Any:
    """7,043 telephone customers and whether they left (IBM Watson Analytics, by way of R's modeldata)."""
    return read_table(_FOLDER / "wa_churn.csv", library=library)
