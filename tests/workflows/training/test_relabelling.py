"""A run on corrected labels says what changed, and what it scores without the changes."""

import threading

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

import glaucolab
from glaucolab.data.demo import demo_eye
from glaucolab.data.loading import load_data
from glaucolab.data.source import DataSource
from glaucolab.evaluation.nested import Validation, labelled
from glaucolab.evaluation.relabelling import changed_labels, original_metrics
from glaucolab.report.card import metrics_table
from glaucolab.report.wording import before_review
from glaucolab.tracking.schema import Artifact
from glaucolab.workflows.models.evaluating import evaluate
from glaucolab.workflows.models.finding import find_model
from glaucolab.workflows.review.opening import material_for
from glaucolab.workflows.review.roster import Roster
from glaucolab.workflows.review.verdicts import Verdict


def sheet_with(folder, place, grades):
    roster = Roster(DataSource(str(folder)))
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
    labels = sheet_with(lab.eyes, tmp_path / "corrected.csv", grades)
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
    glaucolab.write_report(tmp_path / "paper", run.info.run_id)
    methods = " ".join((tmp_path / "paper/report.md").read_text().split())
    assert f"without the review's 4 changes, its AUC is {original:.3f}" in methods


def test_a_dropped_image_counts_and_is_scored_by_a_fold(lab, tmp_path, monkeypatch, caplog):
    asked, fold_model = [], Validation.fold_model
    monkeypatch.setattr(Validation, "fold_model", lambda *a: asked.append(a[1]) or fold_model(*a))
    names = [eye.name for eye in Roster(DataSource(str(lab.eyes))).eyes]
    twins = names[0], names[-1]
    labels = sheet_with(lab.eyes, tmp_path / "corrected.csv", {names[0]: "ungradable"})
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
    lab.run(sheet_with(lab.eyes, tmp_path / "corrected.csv", {first: "ungradable"}), "seed=0,1")
    assert threads == [threading.get_ident()] * 2


def test_errors_dropped_from_a_test_set_count_in_its_original_score(lab, tmp_path):
    model = f"runs:/{lab.first_run().info.run_id}/model"
    outside = tmp_path / "outside"
    for seed in range(8):
        folder = outside / ("glaucoma" if seed % 2 else "normal")
        folder.mkdir(parents=True, exist_ok=True)
        eye = demo_eye(900 + seed, glaucoma=bool(seed % 2))
        Image.fromarray(eye).save(folder / f"{seed}.png")
    grades = dict.fromkeys(["normal/0.png", "glaucoma/1.png"], "ungradable")
    sheet_with(outside, sheet := tmp_path / "corrected.csv", grades)

    before = evaluate(DataSource(str(outside)), model)[1]
    after = evaluate(DataSource(str(outside), str(sheet)), model)[1]
    run = lab.run(f"data.test_path={outside}", f"data.test_labels={sheet}")
    for metrics in after, run.data.metrics:
        assert (metrics["test_images"], metrics["test_original_images"]) == (6, 8)
        assert metrics["test_original_auc"] == pytest.approx(before["test_auc"])
    assert len(lab.table(run, Artifact.TEST_PREDICTIONS)) == 6


def test_first_labels_that_were_not_blind_are_counted_and_kept_out_of_the_original_score(put):
    put(*(f"data/{number}.jpg" for number in range(6)))
    rows = ["normal,normal,", "glaucoma,glaucoma,", "normal,,yes", "glaucoma,,no", "normal,,no"]
    lines = [f"{n}.jpg,{row}" for n, row in enumerate([*rows, "ungradable,normal,yes"])]
    sheet = put("c.csv", content="\n".join(["Image,Label,Original label,Reviewed blind", *lines]))
    dataset = load_data(DataSource(str(sheet.parent / "data"), str(sheet)))[0]
    assert "3 labels in data (2 that had none; 1 dropped" in changed_labels(dataset)[0]
    labels = dataset.labels
    table = labelled(dataset, np.arange(5)).assign(probability=labels / 2 + 0.2, prediction=labels)
    metrics = original_metrics(table, dataset, 0)
    assert metrics["original_images"] == 3
    assert "still leaves out 1 image" in before_review(metrics)[1]
    assert "(3 images, without 1 dropped)" in metrics_table(metrics, {"original_": "Before"})
    assert original_metrics(table[3:], dataset, 0)["original_images"] == 0
