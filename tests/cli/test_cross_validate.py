"""`tidyeval cross-validate`."""

import polars as pl
import pytest

import tidyeval_cd as te
from tests.formulas.study import FOLDER
from tests.helpers import assert_same, row
from tidyeval_cd.formulas import mixed

FILE, DATA = FOLDER / "input.csv", pl.read_csv(FOLDER / "input.csv")
FORMULAS = ["relapse ~ poly(dose, 2)", "relapse ~ visit + arm"]
COMMAND = ["cross-validate", FILE, "--formula", *FORMULAS]


@pytest.mark.parametrize(
    ("typed", "folds"), [(["fold_1,FOLD_2"], ["fold_1", "fold_2"]), ([4], 4), ([0.3], 0.3), ([3, 6], [3, 6])]
)
def test_it_gives_the_functions_result(table, typed, folds):
    found = table(*COMMAND, "--cluster-col", "participant", "--folds", *typed, "--metrics", "auc", "--no-progress")
    options = {"folds": folds, "cluster_col": "participant", "metrics": "AUC", "nested": False}
    assert_same(found, te.cross_validate(DATA, FORMULAS, **options))


def test_coefficients_of_a_mixed_model(table):
    formula = "relapse ~ . + (1 | rater)"
    options = ["--feature-cols", "age", "--cluster-col", "rater", "--table", "coefficients"]
    found = table("cross-validate", FILE, "-f", formula, *options)
    assert found["Term"][:3].to_list() == ["(Intercept)", "age", "SD (Intercept | rater)"]


def test_the_best_formula_and_requirements(table, run):
    expected, found = row(te.best_model(te.cross_validate(DATA, FORMULAS))), row(table(*COMMAND, "--best", "auc"))
    assert found == pytest.approx(expected | {"Contenders": len(expected["Contenders"])})
    assert len(table(*COMMAND, "--best", "auc", "--table", "contenders")) == found["Contenders"]
    between = (found["Estimate"] + found["Uncorrected"]) / 2
    assert run(*COMMAND, "--best", "auc", "--require", f"AUC>={between}")[0] == 3
    assert [run(*COMMAND, "--require", limit)[0] for limit in ("AIC<500", "AIC<100")] == [0, 3]


def test_a_terminal_shows_whole_formulas(run):
    formula = "relapse ~ visit + age + arm + dose + I(visit^2) + I(dose^2)"
    assert formula in run("cross-validate", FILE, "-f", formula, "--format", "table")[1]


def test_the_fitting_library_prints_nothing(capfd):
    import gpboost

    te.cross_validate(DATA, "relapse ~ visit + (1 | rater)", cluster_col="rater", metrics="AUC", progress=False)
    token = mixed._is_our_fit.set(True)
    gpboost.basic._log_info("on our fit")
    mixed._is_our_fit.reset(token)
    gpboost.basic._log_info("on another")
    assert capfd.readouterr().out == "on another\n"


def test_mistakes(run):
    assert run("cross-validate", FILE)[0] == 2
    status, _, error = run("cross-validate", FILE, "--formula", "score ~ open(visit)")
    assert status == 1 and "open() is not a function that formulas know" in error
