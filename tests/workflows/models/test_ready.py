"""`--model builtin`. Nothing here depends on how well its network was trained."""

import base64
import io
import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from starlette.testclient import TestClient

import glaucolab
from glaucolab import UserError
from glaucolab._core.source import PACKAGE
from glaucolab.data.demo import demo_eye, write_demo
from glaucolab.data.images import read_image
from glaucolab.descriptors import Pretrained
from glaucolab.imaging import known
from glaucolab.imaging.examination import examine
from glaucolab.imaging.framing import Framing
from glaucolab.model import ready
from glaucolab.model.decision import Decision
from glaucolab.model.describer import Describer
from glaucolab.model.storage.runtime.manifest import CONTENTS, Manifest
from glaucolab.tracking.internals.scoring import scoring_app
from glaucolab.workflows.models.finding import find_model
from training.signs.numbers import write_ready_model

NAME = f"builtin:{glaucolab.__version__}"


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write_demo(tmp_path_factory.mktemp("ready") / "photos", 4, seed=5)


@pytest.fixture(scope="module")
def scores(photos):
    return glaucolab.predict(photos, model="builtin")


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("export"))
        return glaucolab.export("builtin", model="builtin")


@pytest.fixture
def rewrite(tmp_path, monkeypatch):
    """Gives the ready model other numbers, from 300 made-up images of three cameras."""
    random, sets = np.random.default_rng(0), np.arange(300) % 3
    width = len(ready.read_numbers()["novelty"]["mean"])
    features, traits = (random.normal(sets[:, None], size=(300, n)) for n in (width, 4))
    monkeypatch.setattr(ready, "NUMBERS", file := tmp_path / "numbers.json")

    def write(threshold=0.5, results=()):
        decision = Decision(threshold=threshold)
        write_ready_model(features, traits, sets, sets == 0, decision, results, file)
        return file

    return write


def test_it_answers_by_the_first_feature_of_pretrained(photos, scores):
    model = ready.ready_model(ready.read_numbers())
    rows = model.predict([(photos / name).read_bytes() for name in scores["image"]], True)
    seen = examine(read_image(photos / scores["image"][0]))
    describer = Describer(Framing(), "rgb", "none", Pretrained())
    (expected,) = describer.describe([describer.frame(seen.photograph, anatomy=seen.anatomy)])
    np.testing.assert_array_equal(rows["features"][0], expected)
    log_odds = model.decision.slope * expected[0] + model.decision.intercept
    assert scores["probability"][0] == pytest.approx(1 / (1 + np.exp(-log_odds)), abs=1e-6)
    assert set(scores["status"]) == {"ok"}
    assert set(scores["model"]) == {NAME}


def test_the_command_loads_no_heavy_library_and_writes_nothing(photos, scores, tmp_path):
    script = """
import sys
from glaucolab.cli import main
main()
heavy = {"sklearn", "scipy.optimize", "numba", "skops", "pydicom", "mlflow", "torch"}
assert not heavy & sys.modules.keys(), heavy & sys.modules.keys()"""
    command = [sys.executable, "-Bc", script, "predict", photos, "--model", "builtin"]
    home = {"HOME": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=home, stdout=subprocess.PIPE, check=True)
    printed = pd.read_csv(io.BytesIO(done.stdout))
    assert printed["probability"].tolist() == pytest.approx(scores["probability"].tolist())
    assert not list(tmp_path.iterdir())


def test_it_is_named_but_not_chosen_where_there_is_no_model(photos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=r"no store.*--model builtin"):
        glaucolab.predict(photos)
    with pytest.raises(UserError, match=r"no folder built-in\. Give builtin"):
        glaucolab.predict(photos, model="built-in")
    with pytest.raises(UserError, match=f"has {NAME}, and not builtin:0.0.1"):
        glaucolab.predict(photos, model="builtin:0.0.1")
    assert not list(tmp_path.iterdir())


def test_an_empty_store_names_it_too(lab, photos):
    with pytest.raises(UserError, match=r"no model at.*--model builtin"):
        lab("predict", photos)


def test_a_folder_of_its_name_is_never_mistaken_for_it(photos, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("builtin").mkdir()
    assert find_model("builtin").name == NAME
    with pytest.raises(UserError, match="not a glaucolab model"):
        glaucolab.predict(photos, model=Path("./builtin"))
    Path("builtin/MLmodel").touch()
    with pytest.raises(UserError, match=f"Give {NAME} for the first, or ./builtin"):
        find_model("builtin")
    assert find_model("./builtin").folder == tmp_path / "builtin"
    assert find_model(NAME).folder.is_relative_to(PACKAGE)


def test_its_export_is_an_ordinary_model_and_makes_no_store(exported, photos, scores):
    assert [entry.name for entry in exported.parent.iterdir()] == ["builtin"]
    pd.testing.assert_frame_equal(glaucolab.predict(photos, model=exported), scores)
    manifest = Manifest.read(exported / CONTENTS)
    assert (manifest.format, manifest.trained_on) == (2, set())
    assert not manifest.declared["may_keep_training_rows"]
    assert manifest.declared["uses_ready_model"]
    assert (exported / "MODEL_CARD.md").read_text() == find_model("builtin").card()
    (bundle,) = manifest.code
    assert any(
        "signs.onnx" in name for name in zipfile.ZipFile(manifest.folder / bundle).namelist()
    )


def test_the_server_and_plain_mlflow_give_its_answers(exported, photos, scores):
    files = [(photos / name).read_bytes() for name in scores["image"]]
    client = TestClient(scoring_app(find_model("builtin").load()), "http://localhost")
    body = {"inputs": [base64.b64encode(file).decode() for file in files]}
    served = pd.DataFrame(client.post("/invocations", json=body).json()["predictions"])
    plain = mlflow.pyfunc.load_model(exported).predict(pd.DataFrame({"image": files}))
    for answers in served, plain:
        assert answers["probability"].tolist() == pytest.approx(scores["probability"].tolist())


def test_its_card_and_calls_come_from_its_numbers(rewrite, photos):
    rewrite(threshold=0.0123, results=[{"Tested on": "Elsewhere", "AUC": "0.900"}])
    card = find_model("builtin").card()
    assert re.search(r"\| Elsewhere +\| 0\.900", card)
    assert all(words in card for words in (NAME, "0.012", "300 photographs", "For research only"))
    assert set(glaucolab.predict(photos, model="builtin")["threshold"]) == {0.0123}


def test_it_refuses_to_load_if_its_answers_have_moved(rewrite):
    numbers = json.loads((file := rewrite()).read_bytes())
    numbers["test_vectors"][1]["expected"]["probability"] += 0.03
    file.write_text(json.dumps(numbers))
    with pytest.raises(UserError, match=r"probability of the whole photograph.*Install"):
        find_model("builtin").load()


def test_a_camera_that_differs_as_its_own_do_is_not_unfamiliar(rewrite):
    rewrite()
    camera, random = ready.ready_model(ready.read_numbers()).camera, np.random.default_rng(1)
    assert camera.is_unfamiliar(random.normal(2.2, size=(200, 4))).mean() < 0.2
    assert camera.is_unfamiliar(random.normal(6, size=(200, 4))).mean() > 0.9


def test_a_copy_of_a_training_image_is_flagged(put, photos, monkeypatch):
    eye = demo_eye(77, glaucoma=True, size=320)
    theirs = known.KnownImages.of([(eye, examine(eye).sighting.disc)])
    monkeypatch.setattr(known, "known_images", lambda: theirs)
    rows = glaucolab.predict(put("copy.jpg", content=eye[::2, ::2]), photos, model="builtin")
    assert rows["status"].tolist() == ["seen in training", *["ok"] * 4]
    assert rows["probability"].notna().all()


@pytest.mark.system
def test_an_adapted_one_is_promoted_and_outlives_the_packages_own(lab, photos, tmp_path):
    site, other = (write_demo(tmp_path / f"site {seed}", 40, seed=seed) for seed in (6, 7))
    assert glaucolab.evaluate(other, model="builtin")["overlap_checked"][0]
    assert NAME in lab("compare", "--outside")
    adapted = glaucolab.adapt(site, model="builtin")
    message = glaucolab.promote(adapted["run_id"][0]).message
    assert re.search("On site 7 .*before adapting", message)
    folder = glaucolab.export("adapted")
    card = (folder / "MODEL_CARD.md").read_text()
    assert f"adapted from {NAME} (the ready model)" in card
    assert f"> # The ready model: {NAME}" in card
    before = lab("predict", photos, "--model", folder)

    later = shutil.copytree(PACKAGE, tmp_path / "later/glaucolab")
    (later / "imaging/anatomy/signs.onnx").write_bytes(b"another network")
    (later / "model/ready/numbers.json").write_text("{}")
    command = [sys.executable, "-m", "glaucolab", "predict", photos, "--model", folder]
    after = subprocess.run(command, cwd=later.parent, stdout=subprocess.PIPE, text=True, check=True)
    assert after.stdout == before
