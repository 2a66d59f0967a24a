"""Any model can be adapted, and the result is a run and a model like any other."""

import json
import shutil
import zipfile
from pathlib import Path

import cv2
import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest

import glaucolab
from glaucolab import UserError
from glaucolab.data.demo import write_demo
from glaucolab.model.storage.runtime.correction import to_log_odds, to_probability
from glaucolab.model.storage.runtime.manifest import CONTENTS, MANIFEST
from glaucolab.workflows.models.cards import card_of
from glaucolab.workflows.models.finding import find_model
from tests.workflows.models.test_stored_form import edit_code


def write_site(folder, count, seed):
    """Eyes from a camera that is softer and paler."""
    for file in write_demo(folder, count, seed=seed, size=160).rglob("*.jpg"):
        blurred = cv2.GaussianBlur(cv2.imread(str(file)), (0, 0), 1.6)
        cv2.imwrite(str(file), cv2.convertScaleAbs(255 * (blurred / 255) ** 0.5))
    return folder


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return write_site(tmp_path_factory.mktemp("sites") / "site", 24, seed=5)


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    return write_site(tmp_path_factory.mktemp("sites") / "later", 12, seed=6)


@pytest.fixture
def parent(lab):
    return f"runs:/{lab.first_run('descriptor=zones', 'classifier=logistic').info.run_id}/model"


def all_bytes(folder):
    """Zip files are stored as they are, so this looks into them at any depth."""
    return b"".join(file.read_bytes() for file in Path(folder).rglob("*") if file.is_file())


def assert_corrects(parent, adapted, photos):
    """It gives what its manifest declares, through glaucolab and through plain MLflow."""
    declared = json.loads((find_model(adapted).folder / CONTENTS / MANIFEST).read_text())
    line = declared["correction"]
    before, after = (glaucolab.predict(photos, model=uri) for uri in (parent, adapted))
    odds = line["slope"] * to_log_odds(before.probability.to_numpy(float)) + line["intercept"]
    np.testing.assert_allclose(after.probability.to_numpy(float), to_probability(odds))
    assert after.prediction.tolist() == (after.probability >= line["threshold"]).tolist()
    files = pd.DataFrame({"image": [(photos / name).read_bytes() for name in after.image]})
    plain = mlflow.pyfunc.load_model(adapted).predict(files)
    pd.testing.assert_frame_equal(plain, after[plain.columns])
    return after


def test_an_adapted_model_is_promoted_over_its_parent_and_handed_over(
    lab, parent, site, later, caplog
):
    lab("promote", "best")
    lab("predict", later)
    assert "look unlike" in caplog.text
    result = glaucolab.adapt(site, prevalence=0.05).iloc[0]
    assert result.balanced_accuracy > result.parent_balanced_accuracy + 0.1
    assert result.auc == result.parent_auc
    assert result.threshold == pytest.approx(0.05)
    caplog.clear()
    lab("predict", later, "--model", result.model)
    assert "look unlike" not in caplog.text
    assert_corrects(parent, result.model, later)

    assert glaucolab.compare().run_id.tolist() == [result.run_id]
    assert "24 held-out images of the site: AUC +0.000" in lab("promote", "best")
    lab("export", "out")
    card = Path("out/MODEL_CARD.md").read_text()
    for words in ("adapted from models:/glaucoma/1", "Before adapting", "> clinic: 60 images"):
        assert words in card
    assert "assume a prevalence of 5.0%" in card


@pytest.mark.system
def test_adapted_twice_it_knows_every_image_and_exports_the_hash_of_none(lab, parent, site, later):
    once = glaucolab.adapt(site, model=parent).model[0]
    lab("export", "out", "--model", once)
    hashes = find_model(once).load().manifest.trained_on
    assert len(hashes) == 60 + 24
    with pytest.raises(UserError, match="0 images, besides the 24 left out"):
        glaucolab.adapt(site, model="out")
    again = glaucolab.adapt(later, model="out").iloc[0]
    assert "too few labels to tell" in again.verdict
    assert set(assert_corrects("out", again.model, site).status) == {"seen in training"}
    lab("export", "twice", "--model", again.model)
    content = all_bytes("twice")
    assert not any(digest.encode() in content for digest in hashes)
    with pytest.raises(UserError, match="Every image in clinic was used"):
        lab("evaluate", lab.eyes, "--model", "twice")


def test_what_the_parent_saw_or_cannot_answer_is_left_out(lab, parent, site):
    shutil.copytree(site, "mixed")
    first, second, *_ = sorted((lab.eyes / "normal").iterdir())
    shutil.copy(first, "mixed/normal/same.jpg")
    cv2.imwrite("mixed/normal/saved_again.png", cv2.imread(str(second)))
    own = sorted(Path("mixed/glaucoma").iterdir())
    cv2.imwrite(str(own[0]), cv2.imread(str(own[0]), cv2.IMREAD_GRAYSCALE))
    cv2.imwrite("mixed/glaucoma/twin.png", cv2.imread(str(own[1])))
    text = lab("adapt", "mixed", "--model", parent)
    assert "Fitted to 24 images. Left out: 2 shared with training, 1 with no answer." in text
    folds = lab.table(lab.runs()[-1]).set_index("image")["fold"]
    assert folds["glaucoma/twin.png"] == folds[f"glaucoma/{own[1].name}"]


def test_the_gate_refuses_what_adapting_might_hide(lab, parent, site, later, new_store):
    shutil.copytree(later / "normal", "swapped/glaucoma")
    shutil.copytree(later / "glaucoma", "swapped/normal")
    lab("evaluate", "swapped", "--model", parent)
    lab("adapt", site, "--model", parent)
    with pytest.raises(UserError, match=r"before adapting\), its AUC .* below chance"):
        lab("promote", "best")

    lab("export", "out", "--model", parent)
    lab.use_store(shutil.copytree(new_store, Path("elsewhere").absolute()))
    adapted = glaucolab.adapt(site, model="out").model[0]
    with pytest.raises(UserError, match="not checked for overlap"):
        lab("promote", "best")
    assert "Overlap unchecked" in card_of(find_model(adapted).run, [])
    assert not glaucolab.evaluate(later, model=adapted).overlap_checked[0]


@pytest.mark.system
def test_a_demo_of_another_release_stays_a_demo_and_keeps_its_code(lab, later, monkeypatch):
    monkeypatch.setattr("glaucolab.workflows.training.splitting.DEMO_IMAGES", 30)
    lab("run", "framing=none", "framing.size=64")
    lab("export", "old", "--model", f"runs:/{lab.runs()[-1].info.run_id}/model")
    edit_code(Path("old"), "model/trained.py", lambda source: source + b"\n# older\n")
    adapted = glaucolab.adapt(later, model="old").model[0]
    shutil.rmtree("old")
    assert glaucolab.predict(later, model=adapted).status.str.startswith("demo").all()
    assert glaucolab.compare().demo[0]


@pytest.mark.system
def test_models_of_format_1_are_adapted(lab, later, unpack_stored):
    unpack_stored("frozen", 1)
    parent = "frozen/exports/xgboost"
    adapted = glaucolab.adapt("frozen/new_photos", model=parent).model[0]
    lab("export", "out", "--model", adapted)
    assert_corrects(parent, "out", later)
    assert 'xgboost==3.2.0; sys_platform == "darwin"' in Path("out/requirements.txt").read_text()
    (packed,) = Path("out").rglob("parent-*.zip")
    assert json.loads(zipfile.ZipFile(packed).read(MANIFEST))["trained_on"] == []
    assert set(glaucolab.predict("frozen/photos", model=adapted).status) == {"seen in training"}

    adapted = glaucolab.adapt("frozen/new_photos", model="frozen/exports/svm").model[0]
    with pytest.raises(UserError, match="keeps the features of single training images"):
        lab("export", "svm", "--model", adapted)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensitivity": 90}, "sensitivity is 90. Give a number that is above 0 and below 1"),
        ({"prevalence": 0}, "prevalence is 0"),
        ({"sensitivity": 0.9, "specificity": 0.9}, "Give one"),
    ],
)
def test_options_are_checked_before_any_work(lab, options, message):
    with pytest.raises(UserError, match=message):
        glaucolab.adapt("nowhere", **options)


def test_patients_are_recorded_and_their_probabilities_judged_while_held_out(lab, parent, site):
    files = sorted(site.rglob("*.jpg"))
    rows = (f"{file.parent.name}/{file.name},P{n // 2:03}" for n, file in enumerate(files))
    shutil.copytree(site, "paired")
    Path("paired/patients.csv").write_text("\n".join(["image,patient", *rows]))
    result = glaucolab.adapt("paired", model=parent, prevalence=0.02).iloc[0]
    patients = lab.table(lab.runs()[-1], "patient_predictions.csv")
    assert len(patients) == 12
    errors = patients["fold_probability"] - patients["label"]
    assert result.patient_brier == pytest.approx((errors**2).mean())
