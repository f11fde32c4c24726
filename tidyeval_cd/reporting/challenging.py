"""The few cases that the page names."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.evaluation.observations import Observations, Rule, score_observations, worst_rows
from tidyeval_cd.inputs.study import Part
from tidyeval_cd.names import DIFFICULTY, ROW
from tidyeval_cd.reporting.page import Block, Cell, Grid, Note
from tidyeval_cd.reporting.subject import Subject
from tidyeval_cd.reporting.wording import label, number, percent, quoted
from tidyeval_cd.results.cell_text import count_text

_SHARE = 0.15
# Past this, the list is of the worst cases of all groups together.
_MOST_GROUPS = 6
_RANKED_BY = {
    "MAE": "how little probability the true class was given",
    "Accuracy": "how seldom they were answered rightly",
    "Steps": "how many grades they were off",
    "RMSE": "the size of the error",
}


def challenging(subject: Subject, n: int) -> Iterator[Block]:
    """The head of the list that `most_challenging` gives, with each case's outcome and prediction."""
    if not n:
        yield Note("No single case is listed (n_challenging=0).")
        return
    if subject.study.form == "scores":
        yield Note(
            "Raw scores only rank the cases, so no single case is right or wrong. Pass probabilities to list them."
        )
        return
    study, n_worst = replace(subject.first_panel, parts=list(map(_by_participant, subject.first_panel.parts))), 0
    observations = [score_observations(study.task, part) for part in study.parts]
    rule = Rule.of(_SHARE, "percentage", None).settled(observations)
    metric, listed = str(rule.metric), list[tuple[int, float, dict[str, str]]]()
    for part, found in zip(study.parts, observations, strict=True):
        worst = worst_rows(found, part.groups.size, rule)[0]
        group, n_worst = found.group[worst], n_worst + worst.size
        shown = worst[np.arange(worst.size) - np.searchsorted(group, group) < n]
        columns, merit = _columns(subject, part, found, shown), 1 if metric == "Accuracy" else -1
        for i, at in enumerate(shown):
            cells = {name: texts[i] for name, texts in columns.items()}
            listed.append((part.groups[found.group[at]], merit * found.scores[metric][at], cells))
    if not listed:
        yield "No case is listed, since every prediction is flawless."
        return
    is_pooled = subject.n_groups > _MOST_GROUPS
    listed.sort(key=lambda case: case[0])
    listed = sorted(listed, key=lambda case: case[1])[:n] if is_pooled else listed
    names = list(dict.fromkeys(name for _, _, cells in listed for name in cells))
    rows: list[list[Cell | str] | str] = []
    for position, (each, _, cells) in enumerate(listed):
        if subject.keys and not is_pooled and (not position or each != listed[position - 1][0]):
            rows.append(subject.name(each))
        rows.append([*[subject.name(each)] * is_pooled, *(cells.get(name, "") for name in names)])
    among = f" of all {subject.n_groups:,} groups together" if is_pooled else " of each group" * (subject.n_groups > 1)
    yield (
        f"The worst cases{among}, by {_RANKED_BY[metric]}: at most {n:,} of the worst {100 * _SHARE:g}%."
        + " Correct and Incorrect count all the predictions, in every repeat." * ("Correct" in names)
        + " Rows are counted from 0, without the header." * ("Row" in names)
    )
    yield Grid([", ".join(map(str, subject.keys))] * is_pooled + names, rows, words=(0, 1) if is_pooled else (0,))
    if n_left := n_worst - len(listed):
        yield Note(f"Left out: {n_left:,} more of the worst {100 * _SHARE:g}%, which most_challenging lists.")


def _by_participant(part: Part) -> Part:
    """With its clusters as the observations, if the cases are known only by their positions."""
    cases, design = part.cases, part.design
    if cases.cluster is None or design.identity_col not in (None, ROW):
        return part
    design = design.changed(obs_id_col=design.cluster_col)
    return replace(part, cases=replace(cases, identity=cases.cluster), identities=part.clusters, design=design)


def _columns(subject: Subject, part: Part, observations: Observations, shown: Array) -> dict[str, list[str]]:
    cases, scores = part.pooled(), {name: values[shown] for name, values in observations.scores.items()}
    ((name, ids),) = observations.names.items()
    columns, is_single = {str(name): list(map(label, subject.study.library.values(ids[shown])))}, len(ids) == len(cases)
    predicted = "Predicted" if is_single else "Most often predicted" if cases.classes else "Mean prediction"
    for heading, values in zip(["Outcome", predicted], observations.outcomes(shown).values(), strict=False):
        columns[heading] = [label([*cases.classes, "several"][x]) if cases.classes else number(x) for x in values]
    if "RMSE" in scores:
        return columns | {"Absolute error" if is_single else "RMSE": list(map(number, scores["RMSE"]))}
    if not is_single or cases.form == "marks":
        columns |= {name: list(map(count_text, scores[name])) for name in ("Correct", "Incorrect")}
    if "MAE" in scores:
        name = "Probability given to the outcome" if is_single else "Mean probability given to the outcome"
        columns[name] = [percent(1 - error) for error in scores["MAE"]]
    if DIFFICULTY in scores:
        name = "Difficulty" if subject.n_panels == 1 else f"Difficulty by {quoted(part.design.difficulty_col)}"
        columns[name] = list(map(number, scores[DIFFICULTY]))
    return columns
