"""The few cases that the page names."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tidyeval_cd.arrays.codes import combine
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.evaluation.challenging import Rule, list_worst, score_observations
from tidyeval_cd.inputs.study import Study
from tidyeval_cd.reporting.page import Block, Cell, Grid, Note
from tidyeval_cd.reporting.subject import Subject, values_of
from tidyeval_cd.reporting.wording import count, label, number, percent, quoted

_SHARE = 0.15
# Past this, the list is of the worst cases of all groups together.
_MOST_GROUPS = 6
_RANKED_BY = {
    "MAE": "how little probability the true class was given",
    "Accuracy": "how seldom they were classified rightly",
    "RMSE": "the size of the error",
}


def challenging(subject: Subject, n: int) -> Iterator[Block]:
    """The head of the list that `most_challenging` gives, with each case's outcome and prediction."""
    if not n:
        yield Note("No single case is listed (n_challenging=0).")
        return
    if subject.cases.form == "scores":
        yield Note(
            "Raw scores only rank the cases, so no single case is right or wrong. Pass probabilities to list them."
        )
        return
    study = replace(subject.study, parts=subject.study.parts[:: subject.n_panels], keys={})
    observations = score_observations(study)
    scores, group = observations.scores, observations.group
    rule = Rule.of(_SHARE, "percentage", None).settled(scores)
    listed = list_worst(study, replace(observations, names={"Position": np.arange(group.size)}), rule)
    worst, metric = values_of(listed, "Position").astype(np.intp), str(rule.metric)
    if not worst.size:
        yield "No case is listed, since every prediction is flawless."
        return
    is_pooled = subject.n_groups > _MOST_GROUPS
    if is_pooled:
        shown = worst[np.argsort(scores[metric][worst] * (1 if metric == "Accuracy" else -1), kind="stable")[:n]]
    else:
        shown = worst[np.arange(worst.size) - np.searchsorted(group[worst], group[worst]) < n]
    columns = _columns(subject, study, scores, shown)
    if is_pooled:
        columns.insert(0, (", ".join(map(str, subject.keys)), [subject.name(each) for each in group[shown]]))
    rows: list[list[Cell | str] | str] = []
    for position, each in enumerate(group[shown]):
        if subject.keys and not is_pooled and (not position or each != group[shown[position - 1]]):
            rows.append(subject.name(each))
        rows.append([texts[position] for _, texts in columns])
    among = f" of all {subject.n_groups:,} groups together" if is_pooled else " of each group" * (subject.n_groups > 1)
    yield (
        f"The worst cases{among}, by {_RANKED_BY[metric]}: at most {n:,} of the worst {100 * _SHARE:g}%."
        + " Rows are counted from 0, without the header." * (study.cases.identity is None)
    )
    yield Grid([name for name, _ in columns], rows, words=(0, 1) if is_pooled else (0,))
    if worst.size > shown.size:
        yield Note(
            f"Left out: {worst.size - shown.size:,} more of the worst {100 * _SHARE:g}%, which most_challenging lists."
        )


def _columns(subject: Subject, study: Study, scores: dict[str, Array], shown: Array) -> list[tuple[str, list[str]]]:
    cases, request, library = study.cases, study.request, study.library
    is_regression = cases.task == "gaussian"
    if cases.identity is None:
        at, is_single, has_one_target = shown, True, True
        columns = [("Row", [str(row) for row in cases.rows()[at]])]
    else:
        # Observations are numbered as these units are.
        units = combine(cases.group, cases.n_groups, cases.identity, len(study.identities))
        at, is_single = units.examples[shown], units.n_levels == len(cases)
        has_one_target = is_single or bool((cases.target[units.examples][units.codes] == cases.target).all())
        ids = library.to_list(library.take(study.identities, cases.identity[at]))
        columns = [(str(request.case_col if request.id_col is None else request.id_col), list(map(label, ids)))]

    def texts(values: Array) -> list[str]:
        return [number(value) if is_regression else label(cases.classes[value]) for value in values[at]]

    if has_one_target:
        columns.append(("Outcome", texts(cases.target)))
    if is_single:
        columns.append(("Predicted", texts(cases.scores[0] if cases.predicted is None else cases.predicted)))
    if is_regression:
        columns.append(("Absolute error" if is_single else "RMSE", list(map(number, scores["RMSE"][shown]))))
        return columns
    if not is_single:
        columns += [(name, list(map(count, scores[name][shown]))) for name in ("Correct", "Incorrect")]
    if "MAE" in scores:
        name = "Probability given to the outcome" if is_single else "Mean probability given to the outcome"
        columns.append((name, [percent(1 - error) for error in scores["MAE"][shown]]))
    if "Difficulty" in scores:
        name = "Difficulty" if subject.n_panels == 1 else f"Difficulty by {quoted(subject.difficulty_cols[0])}"
        columns.append((name, list(map(number, scores["Difficulty"][shown]))))
    return columns
