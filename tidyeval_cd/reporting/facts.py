"""What was evaluated, and how its classes are made up."""

from collections.abc import Iterator

import numpy as np

from tidyeval_cd.arrays.codes import combine
from tidyeval_cd.arrays.compiled import Array
from tidyeval_cd.cases import Scale
from tidyeval_cd.inputs.study import Part
from tidyeval_cd.reporting.page import Block, Cell, Facts, Grid, Note, Verdict
from tidyeval_cd.reporting.subject import Subject
from tidyeval_cd.reporting.wording import counted, joined, label, number, percent, quoted
from tidyeval_cd.results.cell_text import count_text
from tidyeval_cd.tallies.training import count_distinct

_MOST_ROWS = 40
_FORMS = {
    "probabilities": "Probabilities",
    "scores": "Raw scores",
    "votes": "Votes",
    "classes": "Predicted classes",
    "values": "Predicted values",
    "marks": "Marks",
}


def facts(subject: Subject) -> Iterator[Block]:
    # The rows of a concatenated result may have been made in different ways.
    ways = [_facts_of(subject, part) for part in subject.study.parts]
    names = dict.fromkeys(name for way in ways for name in way)
    yield Facts({name: "; ".join(dict.fromkeys(way[name] for way in ways if name in way)) for name in names})
    yield Verdict(_in_words(subject, subject.study.parts[0]))
    if subject.classes:
        yield from _classes(subject)


def _in_words(subject: Subject, part: Part) -> str:
    design, cases = part.design, part.cases
    sizes = subject.case_counts if cases.weight_type == "sampling" else subject.sizes.round(9)
    what = "The answers" if cases.form == "marks" else f"Predictions of {quoted(design.target_col)}"
    models = f" from {counted(len(subject.models), 'model')}" * (len(subject.models) > 1)
    scored = f"{_span(sizes.sum(axis=1))} {'weighted ' * (cases.weight_type == 'sampling')}cases"
    if cases.positive is not None:
        scored += f" ({_span(sizes[:, cases.positive])} of them {quoted(cases.classes[cases.positive])})"
    scored += " in each group" * (subject.n_groups > max(len(subject.models), 1))
    if design.id_col is not None:
        scored += f", one for each {quoted(design.id_col)}"
    elif cases.cluster is not None:
        scored += f" from {np.count_nonzero(np.bincount(cases.cluster)):,} values of {quoted(design.cluster_col)}"
    is_folded = cases.fold is not None and cases.fold.min() < cases.fold.max()
    return f"{what}{models} were scored on {scored}{', by cross-validation' * bool(is_folded)}."


def _facts_of(subject: Subject, part: Part) -> dict[str, str]:
    cases, design = part.cases, part.design
    alike = (each for each in subject.study.parts if each.cases.form == cases.form)
    columns = dict.fromkeys(quoted(name) for each in alike for name in each.design.prediction_cols)
    pairs = {
        "Task": subject.study.task.title,
        "Outcome": quoted(design.target_col),
        "Predictions": f"{_FORMS[cases.form]}, from {joined(columns)}{', after softmax' * design.apply_softmax}",
    }
    if cases.form == "marks":
        del pairs["Outcome"]
    if cases.form == "scores" and cases.scale == Scale.FLIPPED:
        pairs["Predictions"] += ", lower for the positive class"
    if cases.positive is not None:
        pairs["Positive class"] = quoted(cases.classes[cases.positive])
        if cases.form in ("probabilities", "votes") and (cases.form != "votes" or design.cutoff != 0.5):
            own = [design.cutoff] if part.cutoffs is None else part.cutoffs.tolist()
            cutoff = joined((f"{each:.4g}" for each in own), 12) + ", by group," * (len(own) > 1)
            pairs["Cutoff"] = f"A probability of {cutoff} or more is called positive"
    if subject.models:
        pairs["Models"] = joined(subject.models)
    if others := [key for key in subject.keys if key != subject.model_key]:
        values = {key: dict.fromkeys(map(label, subject.keys[key])) for key in others}
        pairs["Groups"] = "; ".join(f"{quoted(key)}: {joined(values[key], 6)}" for key in others)
    pairs |= {"Data": _amount(subject, part), "A case": _case(part)}
    if cases.cluster is not None:
        pairs["Participants or clusters"] = _clusters(part)
    if cases.fold is not None:
        pairs["Folds"] = _folds(part)
    if part.is_repeated:
        pairs["Repeats"] = (
            f"{part.n_repeats.max():,}, each scored by itself. Metrics, curves and counts are their means"
        )
    if design.weight_col is not None:
        pairs["Weights"] = (
            f"Each case counts by its {quoted(design.weight_col)}, so numbers of cases are sums of weights"
        )
    if subject.difficulty_cols:
        power = f", to the power {design.difficulty_power:g}" * (design.difficulty_power != 1)
        pairs["Difficulty"] = joined(map(quoted, subject.difficulty_cols)) + power
    if design.auc_thresholds is not None:
        pairs["ROC areas"] = f"On a grid of {design.auc_thresholds:,} thresholds"
    return pairs


def _amount(subject: Subject, part: Part) -> str:
    study, sizes = subject.first_panel, subject.sizes.sum(axis=1).round(9)
    each = "" if subject.n_groups == 1 else " in each of " + counted(subject.n_groups, "group")
    if subject.n_groups == len(subject.models) > 1:
        each = " for each model"
    dropped = sum(int(each.rows_dropped.sum()) for each in study.parts)
    dropped //= max(len(subject.models), 1) if study.models_share_rows else 1
    cases = f"{_span(sizes)} cases{each}"
    if part.cases.has_duplicates:
        cases = f"{counted(len(part.identities), 'case')}, with {_span(sizes)} predictions{each}"
    if (n_rows := study.n_rows or study.recorded_rows) is None:
        return cases + f"; {counted(dropped, 'row')} left out for missing values" * bool(dropped)
    missing = f", of which {dropped:,} left out for missing values" * bool(dropped)
    return f"{counted(n_rows, 'row')}{missing}; {cases}"


def _clusters(part: Part) -> str:
    cases = part.cases
    assert cases.cluster is not None
    sizes = np.bincount(combine(cases.group, cases.n_groups, cases.cluster, len(part.clusters)).codes)
    n_clusters = np.count_nonzero(np.bincount(cases.cluster))
    return f"{n_clusters:,}, by {quoted(part.design.cluster_col)}, with {_span(sizes)} cases each"


def _folds(part: Part) -> str:
    assert part.cases.fold is not None
    n_folds = count_distinct(part.cases, part.cases.fold)[part.has_cases]
    if n_folds.max() == 1:
        return "One set of cases was held out from training"
    return f"{_span(n_folds)}. Each case was predicted by a model that was trained without its fold"


def _span(counts: Array) -> str:
    return " to ".join(dict.fromkeys(map(count_text, (counts.min(), counts.max()))))


def _case(part: Part) -> str:
    design, case = part.design, "One row"
    if design.id_col is not None:
        how = "by majority vote" if design.id_method == "majority" else "with their predictions averaged"
        case = f"All the rows of one {quoted(design.id_col)}, {how}"
    unit = design.case_col if design.cluster_col is None and part.cases.has_duplicates else design.cluster_col
    if unit is None:
        return f"{case}. Intervals take the cases to be independent"
    return f"{case}. Intervals keep the cases of each {quoted(unit)} together"


def _classes(subject: Subject) -> Iterator[Block]:
    """Each class's size and mean difficulty: by cohort if that fits, and otherwise over them all."""
    classes, cohorts = subject.classes, subject.cohorts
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
        [label(subject.classes[k]), count_text(sizes[k]), percent(shares[k]), *map(number, means[:, k])]
        for k in np.sort(np.argsort(-sizes, kind="stable")[:_MOST_ROWS])
    ]
