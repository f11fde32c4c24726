"""What a co-author reads first, and writes Methods from."""

import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import tidyeval_cd as te
from tests.reporting.pages import numbers
from tidyeval_cd.reporting import figures
from tidyeval_cd.reporting.methods import SOURCES

VISITS = te.datasets.participant_predictions().query("probability < 1")
FOREST = VISITS[VISITS["model"] == "forest"]


def test_it_opens_with_the_study_and_its_main_figures(write):
    page = write(FOREST, "diagnosis", "probability", cluster_col="participant")
    study, scores, calibration = (each.text for each in page.sections["findings"]("p"))
    assert (
        study
        == "Predictions of “diagnosis” were scored on 240 cases (96 of them “yes”) from 60 values of “participant”."
    )
    assert numbers(scores)[0] == pytest.approx(roc_auc_score(FOREST["diagnosis"], FOREST["probability"]), abs=5e-4)
    slope = te.confidence_intervals(
        FOREST, "diagnosis", "probability", cluster_col="participant", metrics="Calibration Slope"
    )
    assert numbers(calibration)[:3] == pytest.approx(slope.loc[0, ["Estimate", "Lower", "Upper"]].tolist(), abs=5e-4)


def test_the_design_of_a_cross_validation_is_stated(write):
    result = te.cross_validate(
        FOREST, "diagnosis", LogisticRegression(), ["probability"], cluster_col="participant", folds=4, repeats=2
    )
    page = write(result)
    assert page.facts["Outcome"] == "“diagnosis”" and page.facts["Folds"].startswith("4.")
    assert page.facts["Participants or clusters"] == "60, by “participant”, with 4 cases each"
    assert page.facts["Repeats"].startswith("2,") and "Bates, Hastie" in page.text("methods")
    listed = [row["participant"] for row in page.rows("challenging")]
    assert len(set(listed)) == 5 and set(listed) <= set(FOREST["participant"])


def test_a_result_of_participants_knows_its_rows(write):
    page = write(te.evaluate(FOREST, "diagnosis", "probability", id_col="participant"))
    assert page.facts["Data"] == "240 rows; 60 cases"


def test_a_difference_is_explained_by_easy_and_hard_and_never_by_the_d_form(write):
    d = np.linspace(0, 1, 400) ** 6
    data = pd.DataFrame({"d": d, "blunders": np.arange(400) >= 80, "struggles": np.arange(400) < 320})
    options = {"model_cols": ["blunders", "struggles"], "type": "correctness", "difficulty_col": "d"}
    findings = write(data, **options).text("findings")
    assert "blunders is better than struggles in Hard Accuracy" in findings
    assert "struggles is better than blunders in Easy Accuracy" in findings
    (row,) = write(data, metrics="d_Accuracy", **options).rows("comparison")
    assert float(row["P"].removeprefix("<")) < 0.05 and row["Favours"] == ""


@pytest.mark.parametrize("from_result", [False, True])
def test_subgroups(write, from_result):
    random = np.random.default_rng(0)
    data = pd.DataFrame({"y": np.arange(600) % 2, "sex": np.repeat(["f", "m"], 300)})
    data["p"] = (data["y"] * np.where(data["sex"] == "f", 2, 0.2) + 1 + 2 * random.random(600)) / 6
    call = ((te.evaluate(data, "y", "p"),), {"source_data": data}) if from_result else ((data, "y", "p"), {})
    page = write(*call[0], group_col="sex", plots="built", **call[1])
    areas = [roc_auc_score(rows["y"], rows["p"]) for _, rows in data.groupby("sex")]
    assert numbers(page.tables("subgroups")[1][0]["Difference"])[0] == pytest.approx(areas[1] - areas[0], abs=5e-4)
    assert "between the groups of “sex”" in page.text("findings") and "Subgroups" not in page.figures
    assert [numbers(row["AUC"])[0] for row in page.tables("subgroups")[0]] == pytest.approx(areas, abs=5e-4)


def test_many_sites_are_pooled_and_sampling_weights_are_no_sample_size(write):
    data = FOREST.assign(site=np.arange(240) % 5, w=100.5)
    page = write(data, "diagnosis", "probability", group_col="site", weight_col="w", plots="built")
    assert "Subgroups" in page.figures and "240 weighted cases (96 of them" in page.text("findings")


def test_a_notebook_shows_the_page_in_a_frame_without_scripts(monkeypatch, tmp_path):
    monkeypatch.setattr(figures, "_draw", lambda plan: [])
    monkeypatch.chdir(tmp_path)
    page = te.report(FOREST, "diagnosis", "probability", title='"><script>', n_boot=50)
    frame = re.fullmatch(r'<iframe sandbox srcdoc="([^"<]*)"[^>]*></iframe>', page._repr_html_())
    assert "<h1>&#34;&gt;&lt;script&gt;</h1>" in html.unescape(frame[1])
    assert "<h2>Findings</h2>" in page.html and not list(tmp_path.iterdir())


def test_its_sources_are_those_of_the_manual():
    manual = (Path(__file__).parents[2] / "docs" / "references.md").read_text("utf-8")
    assert [source for source in SOURCES.values() if source not in manual] == []
