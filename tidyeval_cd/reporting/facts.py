"""What was evaluated, and how its classes are made up."""

from collections.abc import Iterator

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.frames.source import Source
from tidyeval_cd.reporting.page import Block, Cell, Facts, Grid, Note
from tidyeval_cd.reporting.subject import Subject
from tidyeval_cd.reporting.wording import count, counted, joined, label, number, percent, quoted

_MOST_ROWS = 40
_TASKS = {
    "binomial": "Two classes (binomial)",
    "multinomial": "Several classes (multinomial)",
    "gaussian": "Regression",
}
_FORMS = {
    "probabilities": "Probabilities",
    "scores": "Raw scores",
    "votes": "Votes",
    "classes": "Predicted classes",
    "values": "Predicted values",
}


def facts(subject: Subject) -> Iterator[Block]:
    study, cases, request = subject.study, subject.cases, subject.study.request
    columns = dict.fromkeys(quoted(name) for names in study.prediction_names for name in names)
    pairs = {
        "Task": _TASKS[cases.task],
        "Outcome": quoted(request.target_col),
        "Predictions": f"{_FORMS[cases.form]}, from {joined(columns)}{', after softmax' * request.apply_softmax}",
    }
    if cases.task == "binomial":
        pairs["Positive class"] = quoted(cases.classes[cases.positive])
        if cases.form in ("probabilities", "votes") and (cases.form != "votes" or request.cutoff != 0.5):
            pairs["Cutoff"] = f"A probability of {request.cutoff:g} or more is called positive"
    if subject.models:
        pairs["Models"] = joined(subject.models)
    if others := [key for key in subject.keys if key != subject.model_key]:
        values = {key: dict.fromkeys(map(label, subject.keys[key])) for key in others}
        pairs["Groups"] = "; ".join(f"{quoted(key)}: {joined(values[key], 6)}" for key in others)
    pairs["Data"] = _amount(subject)
    pairs["A case"] = _case(subject)
    if request.weight_col is not None:
        pairs["Weights"] = (
            f"Each case counts by its {quoted(request.weight_col)}, so numbers of cases are sums of weights"
        )
    if subject.difficulty_cols:
        power = f", to the power {request.difficulty_power:g}" * (request.difficulty_power != 1)
        pairs["Difficulty"] = joined(map(quoted, subject.difficulty_cols)) + power
    if request.auc_thresholds is not None:
        pairs["ROC areas"] = f"On a grid of {request.auc_thresholds:,} thresholds"
    yield Facts(pairs)
    if cases.task != "gaussian":
        yield from _classes(subject)


def _amount(subject: Subject) -> str:
    sizes = subject.sizes.sum(axis=1)
    span = " to ".join(dict.fromkeys(map(count, (sizes.min(), sizes.max()))))
    each = "" if subject.n_groups == 1 else " in each of " + counted(subject.n_groups, "group")
    if subject.n_groups == len(subject.models) > 1:
        each = " for each model"
    dropped = int(subject.study.rows_dropped[:: len(subject.study.parts)].sum())
    missing = f", of which {dropped:,} left out for missing values" * bool(dropped)
    rows, study = counted(Source(subject.data).n_rows, "row"), subject.study
    if study.request.case_col is not None and sizes.max() > len(study.identities):
        return f"{rows}{missing}; {counted(len(study.identities), 'case')}, with {span} predictions{each}"
    return f"{rows}{missing}; {span} cases{each}"


def _case(subject: Subject) -> str:
    request = subject.study.request
    if request.id_col is not None:
        how = "by majority vote" if request.id_method == "majority" else "with their predictions averaged"
        case = f"All the rows of one {quoted(request.id_col)}, {how}"
    else:
        case = "One row"
    unit = request.case_col if request.cluster_col is None else request.cluster_col
    if unit is None:
        return f"{case}. Intervals take the cases to be independent"
    return f"{case}. Intervals keep the cases of each {quoted(unit)} together"


def _classes(subject: Subject) -> Iterator[Block]:
    """Each class's size and mean difficulty: by cohort if that fits, and otherwise over them all."""
    classes, cohorts = subject.cases.classes, subject.cohorts
    sums = np.array([subject.sizes, *subject.difficulty_sums])
    names = (
        [f"Mean {quoted(name)}" for name in subject.difficulty_cols] if subject.n_panels > 1 else ["Mean difficulty"]
    )
    rows: list[list[Cell | str] | str] = []
    if len(cohorts) == 1 or len(cohorts) * len(classes) <= _MOST_ROWS:
        for cohort in cohorts:
            rows += [joined(map(subject.name, cohort), 4)] if len(cohorts) > 1 else []
            rows += _class_rows(subject, sums[:, cohort[0]])
        caption = "The classes"
    else:
        rows += _class_rows(subject, sums.sum(axis=1))
        caption = f"The classes, summed over all {subject.n_groups:,} groups"
        caption += ", so that a case counts once for each model" * (len(subject.models) > 1)
    yield Grid(["Class", "Cases", "Share", *names[: len(sums) - 1]], rows, caption)
    if len(classes) > _MOST_ROWS:
        yield Note(f"Only the {_MOST_ROWS} largest of the {len(classes):,} classes are listed.")
    if subject.difficulty_cols:
        yield "Difficulty runs from 0, for a case that is easy to classify, to 1."


def _class_rows(subject: Subject, sums: Array) -> list[list[Cell | str]]:
    sizes = sums[0]
    with np.errstate(invalid="ignore"):
        shares, means = sizes / sizes.sum(), sums[1:] / sizes
    return [
        [label(subject.cases.classes[k]), count(sizes[k]), percent(shares[k]), *map(number, means[:, k])]
        for k in np.sort(np.argsort(-sizes, kind="stable")[:_MOST_ROWS])
    ]
