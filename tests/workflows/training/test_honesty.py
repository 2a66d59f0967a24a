"""Nothing leaks into the numbers, and nothing about patients leaks into the store."""

import io
import json
import shutil
import zipfile
from contextlib import suppress
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image, UnidentifiedImageError
from sklearn.metrics import roc_auc_score

from glaucolab._core.cache import ArrayCache
from glaucolab._core.errors import UserError
from glaucolab.classifiers import RbfSvm
from glaucolab.data.demo import write_demo
from glaucolab.data.images import read_image
from glaucolab.data.loading import load_data
from glaucolab.data.source import DataSource
from glaucolab.descriptors import Hwt
from glaucolab.evaluation.folds import plan_folds
from glaucolab.evaluation.nested import Validation
from glaucolab.evaluation.protocol import ValidationProtocol
from glaucolab.imaging.framing import Framing
from glaucolab.model.describer import Describer
from glaucolab.optimizers import GsoSampler
from glaucolab.optimizers.search import Search
from glaucolab.optimizers.space import Dimension, Space
from glaucolab.workflows.training import splitting


def with_sheet(eyes, folder, **columns):
    """A flat copy of the images, with a sheet. `label` is the true one unless it is given."""
    folder.mkdir()
    images = sorted(eyes.rglob("*.jpg"), key=lambda path: path.name)
    for image in images:
        shutil.copy(image, folder)
    truth = [int(image.parent.name == "glaucoma") for image in images]
    sheet = pd.DataFrame({"image": [image.name for image in images], "label": truth, **columns})
    sheet.to_csv(folder / "labels.csv", index=False)
    return folder


def test_a_test_folds_labels_have_no_influence_on_its_predictions(eyes, tmp_path):
    dataset, _ = load_data(DataSource(str(eyes)))
    groups, protocol = np.arange(60), ValidationProtocol(folds=3, threshold="sensitivity")
    plan = plan_folds(dataset.labels, groups, protocol, seed=0)
    held_out = plan.folds[0].test
    flipped = [replace(s, label=s.label ^ (i in held_out)) for i, s in enumerate(dataset.samples)]
    describer = Describer(Framing(False, 32), "gray", "none", Hwt())
    space = Space(
        {"descriptor.angles": Dimension(-3.0, 3.0, size=2), "classifier.C": Dimension(0.1, 9.0)}
    )
    search = Search(RbfSvm(), space, partial(GsoSampler, seed=0, trials=10), 10)

    def calls(data):
        checkpoints = ArrayCache("search", data.digest, tmp_path)
        result = Validation(data, groups, plan, protocol, describer, search, checkpoints).run()
        return result.predictions[["probability", "prediction"]]

    true, false = calls(dataset), calls(replace(dataset, samples=tuple(flipped)))
    assert true.loc[held_out].equals(false.loc[held_out])
    assert not true.drop(held_out).equals(false.drop(held_out))


def test_shuffled_labels_score_near_chance_and_cannot_be_promoted(lab, tmp_path):
    eyes = write_demo(tmp_path / "eyes", 240, seed=2, size=64)
    labels = np.random.default_rng(0).permutation(np.arange(240) % 2)
    data = with_sheet(eyes, tmp_path / "data", label=labels)
    lab.run("descriptor=glcm,hwt", "optimizer=grid,gso", "optimizer.trials=12", data=data)
    for run in lab.runs():
        assert run.data.metrics["auc"] == pytest.approx(0.5, abs=0.1)
    with pytest.raises(UserError, match="not surely above chance"):
        lab("promote", "best")


@pytest.mark.own_work
def test_patients_and_copies_share_a_fold_and_are_not_stored(lab, tmp_path):
    patients = [f"SECRET-{number // 2}" for number in range(60)]
    data = with_sheet(lab.eyes, tmp_path / "data", patient=patients, sex=list("FFFMMM") * 10)
    images = sorted(data.glob("*.jpg"))
    shutil.copy(images[0], images[58])
    run = lab.run("data.subgroups=sex", data=data)
    table = lab.table(run)
    assert table.groupby(patients)["fold"].nunique().max() == 1
    assert table["group"].nunique() == 29
    assert table["fold"][0] == table["fold"][58]
    worst = table.groupby(patients)[["label", "probability"]].max()
    expected = roc_auc_score(worst["label"], worst["probability"])
    assert run.data.metrics["patient_auc"] == pytest.approx(expected)
    assert lab.table(run, "subgroups.csv")[["value", "images"]].values.tolist() == [
        ["F", 30],
        ["M", 30],
    ]
    assert not any(b"secret-" in content.lower() for content in kept_files(tmp_path).values())


def kept_files(folder):
    """Every file of the store and the cache, and every file that is packed in one of them."""
    paths = [path for top in ("mlruns", "cache") for path in (folder / top).rglob("*")]
    files = {path: path.read_bytes() for path in paths if path.is_file()}
    for path in [path for path in files if zipfile.is_zipfile(path)]:
        with zipfile.ZipFile(path) as archive:
            files |= {path / name: archive.read(name) for name in archive.namelist()}
    return files


def pixels_in(files, eye):
    """The names of the files that hold the eye: as its file, as an array, or in a picture."""
    whole = read_image(eye)
    forms = [eye.read_bytes()[-1000:-900]]
    for rgb in whole, Framing(False, 64).frame(whole).rgb:
        row = rgb[len(rgb) // 2]
        forms += [part.astype(kind).tobytes() for part in (row, *row.T) for kind in "Bfd"]

    def shows_retina(content):
        """The plots are drawn in a few flat colours, and a retina has hundreds of reds."""
        with suppress(UnidentifiedImageError):
            pixels = np.asarray(Image.open(io.BytesIO(content)).convert("RGB"), int)
            return len(np.intersect1d(pixels @ [65536, 256, 1], whole @ [65536, 256, 1])) > 500

    return {
        path.name
        for path, content in files.items()
        if any(form in content for form in forms) or shows_retina(content)
    }


@pytest.mark.own_work
def test_no_pixels_are_kept_unless_the_stages_are_asked_for(lab, tmp_path):
    eye = min(lab.eyes.rglob("*.jpg"))  # The stages show the first.
    lab.run()
    assert pixels_in(kept_files(tmp_path), eye) == set()
    lab.run("tracking.stages_figure=true", "preprocess=log")
    np.save(tmp_path / "cache/planted.npy", read_image(eye)[..., 1].astype(np.float32))
    assert pixels_in(kept_files(tmp_path), eye) == {"stages.png", "planted.npy"}


def test_a_column_of_too_many_values_is_no_subgroup(lab, tmp_path, monkeypatch):
    monkeypatch.setattr(splitting, "MOST_SUBGROUPS", 10)
    data = with_sheet(lab.eyes, tmp_path / "data", town=[f"town {n}" for n in range(60)])
    with pytest.raises(UserError, match='"town" has 60 values'):
        lab.run("data.subgroups=town", data=data)


def test_workers_cache_and_place_do_not_change_a_result(lab, tmp_path, monkeypatch):
    def result(name, data=None):
        run = lab.run(
            "optimizer=tpe", "optimizer.trials=12", f"tracking.experiment={name}", data=data
        )
        return [lab.file(run, file).read_text() for file in ("predictions.csv", "trials.csv")]

    lab.empty_cache()
    cold = result("cold")
    shutil.rmtree(next((tmp_path / "cache/arrays").glob("search-*")))
    assert result("warm") == cold
    lab.empty_cache()
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    for image in sorted(lab.eyes.rglob("*.jpg"), reverse=True):
        (folder := tmp_path / "reversed" / image.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(image, folder)
    assert result("one worker", tmp_path / "reversed") == cold


def test_a_published_split_leaves_out_shared_patients(lab, tmp_path):
    split = ["train"] * 39 + ["test"] * 21
    data = with_sheet(lab.eyes, tmp_path / "data", patient=np.arange(60) // 2, part=split)
    run = lab.run("data.split_column=part", "data.test_value=test", data=data)
    table = lab.table(run, "test_predictions.csv")
    assert (len(lab.table(run)), table["overlaps"].tolist()) == (39, [1] + [0] * 20)
    right = table["label"] == table["prediction"]
    assert run.data.metrics["test_accuracy"] == pytest.approx(right[1:].mean())
    assert run.data.metrics["test_all_accuracy"] == pytest.approx(right.mean())


def test_evaluate_agrees_with_a_test_folder_and_finds_a_training_eye_in_it(lab, tmp_path):
    other = write_demo(tmp_path / "other", 20, seed=7, size=160)
    trained = sorted((lab.eyes / "normal").glob("*.jpg"))
    shutil.copy(trained[0], other / "normal/copy.jpg")
    cv2.imwrite(other / "normal/cropped.png", cv2.imread(trained[1])[6:, 4:])
    run = lab.run(f"data.test_path={other}")
    assert "AUC" in lab("evaluate", other, "--model", f"runs:/{run.info.run_id}/model")
    (evaluation,) = lab.runs("evaluation")
    assert "auc" not in evaluation.data.metrics
    assert evaluation.data.metrics["test_overlap"] == 2
    for name in ("test_overlap", "test_auc", "test_accuracy", "test_brier", "test_all_auc"):
        assert evaluation.data.metrics[name] == pytest.approx(run.data.metrics[name])
    with pytest.raises(UserError, match="was used in training"):
        lab("evaluate", lab.eyes, "--model", f"runs:/{run.info.run_id}/model")


def test_each_folder_can_be_left_out_in_turn(lab, tmp_path):
    other = write_demo(tmp_path / "other", 20, seed=7, size=160)
    run = lab.run("validation.leave_out=folder", data=f"[{lab.eyes},{other}]")
    folds = lab.table(run, "folds.csv")
    assert folds[["fold", "images"]].values.tolist() == [["clinic", 60], ["other", 20]]
    assert run.data.metrics["mean_fold_auc"] == pytest.approx(folds["auc"].mean())
    folders = json.loads(lab.file(run, "data.json").read_text())["folders"]
    assert folders == {"clinic": str(lab.eyes), "other": str(other)}


def test_a_model_trained_with_masks_reports_its_accuracy_with_the_found_disc(lab, tmp_path):
    (masks := tmp_path / "masks").mkdir()
    for image in lab.eyes.rglob("*.jpg"):
        disc = cv2.circle(np.zeros((160, 160), np.uint8), (80, 80), 30, 255, -1)
        cv2.imwrite(masks / f"{image.stem}_mask.png", disc)
    run = lab.run("classifier=logistic", f"data.masks={masks}")
    assert run.data.metrics["found_disc_brier"] != run.data.metrics["brier"]
    lab("export", "model", "--model", f"runs:/{run.info.run_id}/model")
    assert (
        f"{run.data.metrics['found_disc_auc']:.3f}"
        in (tmp_path / "model/MODEL_CARD.md").read_text()
    )
