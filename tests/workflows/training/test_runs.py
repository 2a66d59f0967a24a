"""What a run logs, and what a sweep does with its runs."""

import json
import re
import shlex
import shutil
import zipfile
from importlib.resources import files

import cv2
import numpy as np
import pytest
import yaml
from sklearn import metrics

from glaucolab._core.errors import UserError
from glaucolab.classifiers import Committee, centres
from glaucolab.data.images import read_image
from glaucolab.descriptors import Lbp
from glaucolab.model.storage.archive import read_model
from glaucolab.model.storage.runtime.manifest import CONTENTS
from glaucolab.report.csv_text import from_csv
from glaucolab.tracking.models import model_folder


def options(group):
    names = (entry.name for entry in (files("glaucolab.conf") / group).iterdir())
    return sorted(name.removesuffix(".yaml") for name in names if name.endswith(".yaml"))


def test_a_sweep_logs_each_configuration_under_one_parent(lab):
    lab.run("-m", "descriptor=lbp,glcm", "optimizer=none,grid")
    (parent,), runs = lab.runs("sweep"), lab.runs()
    assert (parent.info.status, parent.data.metrics) == ("FINISHED", {})
    assert [run.info.run_name.split()[0] for run in runs] == [
        f"{descriptor}-green-svm-{optimizer}"
        for descriptor in ("lbp", "glcm")
        for optimizer in ("none", "grid")
    ]
    for run in runs:
        assert run.info.status == "FINISHED"
        assert run.data.tags["mlflow.parentRunId"] == parent.info.run_id
        table = lab.table(run)
        assert list(table) == ["image", "label", "group", "fold", "probability", "prediction"]
        pair = table["label"], table["prediction"]
        expected = {
            "accuracy": metrics.accuracy_score(*pair),
            "sensitivity": metrics.recall_score(*pair),
            "specificity": metrics.recall_score(*pair, pos_label=0),
            "kappa": metrics.cohen_kappa_score(*pair),
            "auc": metrics.roc_auc_score(table["label"], table["probability"]),
        }
        assert {name: run.data.metrics[name] for name in expected} == pytest.approx(expected)

    tuned = runs[-1]
    assert float(tuned.data.params["tuned.classifier.C"]) in (0.1, 1, 10, 100)
    assert lab.table(tuned, "trials.csv").groupby("fold").size().tolist() == [16] * 4
    assert len(lab.client.get_metric_history(tuned.info.run_id, "fold_auc")) == 3
    assert json.loads(lab.file(tuned, "versions.json").read_text())["numpy"] == np.__version__
    assert tuned.inputs.dataset_inputs[0].dataset.name == "clinic"
    plots = {path.stem for path in lab.file(tuned, "plots").iterdir()}
    assert plots == {"roc", "confusion", "calibration"}
    board = json.loads(lab("compare", "--format", "json"))
    assert board[0]["auc"] == max(run.data.metrics["auc"] for run in runs)


@pytest.mark.parametrize(
    "overrides",
    [
        *(f"classifier={name} optimizer=gso" for name in options("classifier")),
        *(f"descriptor=hwt optimizer={name}" for name in options("optimizer")),
        *(f"descriptor=dwt preprocess={name} channel=rgb" for name in options("preprocess")),
        "descriptor=fusion descriptor/parts=[glcm,zones] channel=gray",
        "optimizer=grid +descriptor.space.radius={grid:[1,2]}",
    ],
)
def test_options_combine_and_their_models_load(lab, overrides):
    run = lab.run(
        "descriptor.model.points=6" if "descr" not in overrides else "seed=0",
        *overrides.split(),
        "optimizer.trials=3",
    )
    table = lab.table(run)
    assert table["probability"].nunique() > 10
    auc = metrics.roc_auc_score(table["label"], table["probability"])
    assert run.data.metrics["auc"] == pytest.approx(auc)
    model = read_model(model_folder(run.info.run_id) / CONTENTS)
    images = [min((lab.eyes / label).iterdir()) for label in ("glaucoma", "normal")]
    frames = [model.describer.framing.frame(read_image(image)) for image in images]
    expected = model.decision.calls(model.classifier, model.describer.describe(frames))
    printed = lab("predict", *images, "--model", f"runs:/{run.info.run_id}/model")
    answers = from_csv(printed)["probability"]
    assert answers.tolist() == pytest.approx(expected["probability"].tolist(), abs=1e-4)


def test_the_second_papers_preset_runs_its_comparison_and_draws_its_figures(lab):
    lab.run("experiment=raja2015", "optimizer.trials=4", "validation=paper")
    runs = {run.info.run_name.split()[0]: run for run in lab.runs()}
    assert runs.keys() == {
        f"{descriptor}-gray-{classifier}-{optimizer}"
        for descriptor, optimizer in [
            ("dwt", "none"),
            *(("hwt", o) for o in ("none", "gso", "gso_cuckoo")),
        ]
        for classifier in ("ann", "svm")
    }
    run = runs["hwt-gray-ann-gso"]
    assert run.data.tags["optimistic"] == "true"
    assert run.data.metrics["accuracy"] == pytest.approx(
        lab.table(run, "trials.csv")["value"].max()
    )
    plots = {path.stem for path in lab.file(run, "plots").iterdir()}
    assert plots - {"roc", "confusion", "calibration"} == {"wavelet", "convergence", "network"}


def test_the_leaderboard_names_a_swept_seed_once(lab):
    lab.run("optimizer=random", "optimizer.trials=2", "seed=1,2")
    rows = [line for line in lab("compare").splitlines() if re.match(r"[0-9a-f]{8} ", line)]
    assert [row.count("seed=") for row in rows] == [1, 1]


def test_the_leaderboard_names_the_parts_of_fusions_that_differ_in_them(lab):
    lab.run("descriptor=fusion", "descriptor/parts=[glcm],[glcm,lbp]")
    table = lab("compare")
    assert {"parts=glcm", "parts=glcm+lbp"} <= set(table.split())
    assert "_target_" not in table


def test_a_sweep_describes_each_image_once(lab, monkeypatch):
    calls, describe = [], Lbp.describe
    monkeypatch.setattr(Lbp, "describe", lambda *both: calls.append(1) or describe(*both))
    lab.run("classifier=svm,logistic")
    examples_for_two_models = 4
    assert len(calls) == 60 + examples_for_two_models


def test_a_repeated_sweep_redoes_only_what_is_missing(lab, caplog):
    lab.run("channel=red,green")
    first, second = lab.runs()
    lab.client.delete_run(second.info.run_id)
    lab.run("channel=red,green")
    assert "Skipping 1 of 2 runs" in caplog.text
    assert [run.info.run_id == first.info.run_id for run in lab.runs()] == [True, False]
    assert len(lab.runs("sweep")) == 1
    lab(*shlex.split(first.data.tags["command"])[1:])
    assert len(lab.runs()) == 2


@pytest.mark.parametrize("change", ["image", "label"])
def test_a_change_on_disk_under_the_same_name_is_noticed(lab, tmp_path, change):
    data = shutil.copytree(lab.eyes, tmp_path / "data")
    images = sorted(data.rglob("*.jpg"))
    rows = {image.name: int(image.parent.name == "glaucoma") for image in images}

    def probabilities():
        (data / "labels.csv").write_text(
            "image,label\n" + "".join(f"{n},{v}\n" for n, v in rows.items())
        )
        return lab.table(lab.run(data=data))["probability"]

    before = probabilities()
    if change == "image":
        cv2.imwrite(images[0], cv2.GaussianBlur(cv2.imread(images[0]), (9, 9), 0))
    else:
        rows[images[0].name] ^= 1
    assert probabilities()[0] != before[0]


def test_a_failed_job_is_marked_and_the_others_finish(lab):
    # Hydra cannot delete a key while it is null.
    ours = "~classifier.model.balanced", "classifier.model.centres=1", "~classifier.model.centres"
    stock = "classifier.model._target_=sklearn.svm.SVC", *ours
    with pytest.raises(UserError, match=r"1 of 2 runs failed(.|\n)*'C' parameter"):
        lab.run(*stock, "classifier.model.C=-1,1")
    failed, finished = lab.runs()
    assert (failed.info.status, failed.data.metrics) == ("FAILED", {})
    assert (finished.info.status, lab.runs("sweep")[0].info.status) == ("FINISHED", "FAILED")


def test_failed_trials_are_counted_with_their_reason(lab, caplog):
    run = lab.run(
        "optimizer=grid", "classifier.space.C.grid=[abc,1]", "classifier.space.gamma=null"
    )
    assert "4 of 8 trials failed. The first: The SVM's C is 'abc'" in caplog.text
    assert lab.table(run, "trials.csv")["error"].notna().sum() == 4


def test_an_edit_during_a_sweep_reaches_neither_the_cache_nor_the_model(lab, tmp_path):
    source = """
from pathlib import Path
from glaucolab.descriptors import Glcm

class Restless(Glcm):
    def describe(self, frame):
        Path(__file__).write_text("edited = True")
        return super().describe(frame)
"""
    (tmp_path / "restless.py").write_text(source)
    run = lab.run("descriptor=glcm", "descriptor.model._target_=restless.Restless")
    (bundle,) = lab.file(run, "").parents[1].glob("code/restless-*.zip")
    assert zipfile.Path(bundle, "restless.py").read_text() == source


def test_a_committee_gets_the_descriptors_blocks(lab):
    lab.run("descriptor=fusion", "descriptor/parts=[zones,glcm]", "classifier=committee")
    model = read_model(model_folder(lab.runs()[0].info.run_id) / "data/glaucolab")
    assert model.classifier.blocks[:3] == [1584, 384, 297]
    assert model.classifier.optional == [False, False, True, False]


def test_a_run_that_approximates_its_kernel_says_so_and_does_so_in_every_fold(lab, monkeypatch):
    monkeypatch.setattr(Committee, "most_exact", 59)  # No fold has as many.
    monkeypatch.setattr(Committee, "_solve", None)
    monkeypatch.setattr(centres, "CENTRES", 20)
    run = lab.run("descriptor=glcm", "classifier=committee")
    assert run.info.run_name.endswith(" centres=20")
    assert run.data.params["classifier.model.centres"] == "20"


def test_a_long_value_in_a_runs_name_keeps_both_its_ends_around_a_mark(lab):
    run = lab.run("descriptor=glcm", "classifier.model._target_=glaucolab.classifiers.svm.RbfSvm")
    assert " _target_=glaucolab.cl…s.svm.RbfSvm" in run.info.run_name


def test_long_values_and_odd_keys_can_be_read_back(lab):
    long = "x" * 10_000
    run = lab.run(f"data.ignore={long}", "+classifier.space.$odd=null")
    config = yaml.safe_load(lab.file(run, "config.yaml").read_text())
    assert config["data"]["ignore"] == long


def test_grey_images_are_not_passed_off_as_colour(lab, tmp_path):
    data = shutil.copytree(lab.eyes, tmp_path / "data")
    image = next(data.rglob("*.jpg"))
    cv2.imwrite(image, cv2.imread(image, cv2.IMREAD_GRAYSCALE))
    with pytest.raises(UserError, match=rf"{image.name}.*channel=gray"):
        lab.run("channel=red", data=data)
    assert lab.run("channel=gray", data=data).info.status == "FINISHED"


def test_an_unreadable_image_stops_training_unless_it_is_skipped(lab, tmp_path):
    data = shutil.copytree(lab.eyes, tmp_path / "data")
    (data / "normal/broken.jpg").write_bytes(b"")
    with pytest.raises(UserError, match=r"broken\.jpg"):
        lab.run(data=data)
    assert not lab.runs()
    run = lab.run("data.on_error=skip", data=data)
    assert list(json.loads(lab.file(run, "data.json").read_text())["excluded"]) == [
        "normal/broken.jpg"
    ]
