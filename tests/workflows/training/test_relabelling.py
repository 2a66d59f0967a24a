"""A run on corrected labels says what changed, and what it scores without the changes."""

import threading

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from glaucolab.data.source import DataSource
from glaucolab.evaluation.nested import Validation
from glaucolab.workflows.models.finding import find_model
from glaucolab.workflows.review.opening import material_for
from glaucolab.workflows.review.roster import Roster
from glaucolab.workflows.review.verdicts import Verdict


def sheet_with(lab, place, grades):
    roster = Roster(DataSource(str(lab.eyes)))
    about = {"grader": "ann", "image": "", "digest": "", "label": "", "blind": True}
    verdicts = {
        e.path: Verdict(grade=grades[e.name], **about) for e in roster.eyes if e.name in grades
    }
    place.write_text(roster.corrected_sheet(verdicts))
    return f"data.labels={place}"


def test_flipping_the_worst_errors_is_told_with_the_original_score(lab, tmp_path):
    plain = lab.first_run()
    before = lab.table(plain)
    worst = before.loc[(before["label"] - before["probability"]).abs().nlargest(4).index]
    grades = dict(zip(worst["image"], np.where(worst["label"], "normal", "glaucoma"), strict=True))
    labels = sheet_with(lab, tmp_path / "corrected.csv", grades)
    run = lab.run(labels)

    metrics = run.data.metrics
    original = roc_auc_score(before["label"], lab.table(run)["probability"])
    assert metrics["original_auc"] == pytest.approx(original)
    assert metrics["auc"] > metrics["original_auc"]
    assert "original_auc" not in plain.data.metrics
    card = find_model(f"runs:/{run.info.run_id}/model").card()
    for text in " ".join(lab("compare").split()), card:
        assert "A review changed 4 labels in clinic" in text
        assert "original labels" in text
        assert f"{original:.3f}" in text


def test_a_dropped_image_counts_and_is_scored_by_a_fold(lab, tmp_path, monkeypatch, caplog):
    asked, fold_model = [], Validation.fold_model
    monkeypatch.setattr(Validation, "fold_model", lambda *a: asked.append(a[1]) or fold_model(*a))
    names = [eye.name for eye in Roster(DataSource(str(lab.eyes))).eyes]
    twins = names[0], names[-1]
    labels = sheet_with(lab, tmp_path / "corrected.csv", {names[0]: "ungradable"})
    lines = (tmp_path / "corrected.csv").read_text().splitlines()
    patients = ["Patient", *("twins" if name in twins else name for name in names)]
    (tmp_path / "corrected.csv").write_text("\n".join(map("{},{}".format, lines, patients)))
    run = lab.run(labels)

    metrics = run.data.metrics
    assert (metrics["images"], metrics["original_images"], metrics["changed_labels"]) == (59, 60, 1)
    assert "1 label in clinic (1 dropped as ungradable)" in caplog.text
    assert asked == [lab.table(run).set_index("image")["fold"][twins[1]]]

    again = material_for(run.info.run_id)  # The next review starts from the corrected labels.
    assert [eye.name for eye in again.eyes] == names[1:]
    assert again.answerer.scorer(again.eyes[0])[1].startswith("This explains")


def test_the_thread_that_records_a_sweep_fits_no_fold(lab, tmp_path, monkeypatch):
    """It would use the remembered features while the next run replaces them."""
    threads, fold_model = [], Validation.fold_model
    monkeypatch.setattr(
        Validation, "fold_model", lambda *a: threads.append(threading.get_ident()) or fold_model(*a)
    )
    first = Roster(DataSource(str(lab.eyes))).eyes[0].name
    lab.run(sheet_with(lab, tmp_path / "corrected.csv", {first: "ungradable"}), "seed=0,1")
    assert threads == [threading.get_ident()] * 2
