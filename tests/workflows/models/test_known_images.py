"""The images that the ready model's network was trained on flatter nothing unmarked."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import glaucolab
from glaucolab import UserError
from glaucolab.data.demo import write_demo
from glaucolab.data.images import read_image
from glaucolab.descriptors import Glcm
from glaucolab.imaging import known
from glaucolab.imaging.known import KnownImages, known_images
from glaucolab.imaging.sighting import sight
from glaucolab.tracking.runs.stored import StoredRun
from glaucolab.workflows.compare import best_run
from glaucolab.workflows.models.cards import card_of
from tests.workflows.models.test_stored_form import edit_code

REASON = "the ready model's network, which has already learnt the diagnoses"


def first_of(folder, count):
    return sorted(folder.rglob("*.jpg"), key=lambda file: file.name)[:count]


def known_of(files):
    return KnownImages.of((rgb, sight(rgb).disc) for rgb in map(read_image, files))


def fingerprints_of(files, out):
    known_of(files).write(out)
    return out


@pytest.fixture(autouse=True)
def _forget_fingerprints():
    """Those of one test must not be remembered for the next."""
    yield
    known_images.cache_clear()


@pytest.fixture
def teach(monkeypatch, tmp_path):
    """Has the installed network know these files. GLCM stands in for a descriptor that uses it."""

    def teach(files):
        monkeypatch.setattr(known, "FILE", fingerprints_of(files, tmp_path / f"{len(files)}.npz"))
        known_images.cache_clear()

    monkeypatch.setattr(Glcm, "uses_ready_model", True)
    return teach


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    return write_demo(tmp_path_factory.mktemp("sets") / "other", 16, seed=7, size=160)


def test_a_sweep_on_known_images_is_ranked_apart_and_promotes_its_honest_run(lab, teach, caplog):
    teach(first_of(lab.eyes, 3))
    fused = ("descriptor=fusion", "descriptor/parts=[glcm,zones]", "classifier=logistic")
    honest = lab.run("descriptor=zones", "classifier=logistic").info.run_id
    run = lab.run(*fused)
    leaky = run.info.run_id
    assert (run.data.tags["optimistic"], run.data.params["data.known_images"]) == ("true", "3")
    assert all(file.name in caplog.text for file in first_of(lab.eyes, 3))
    lab.client.set_tag(leaky, "optimistic", "false")

    first, second = json.loads(lab("compare", "--format", "json"))
    assert (first["run_id"], first["optimistic"], first["rank"]) == (honest, False, 1)
    assert (second["run_id"], second["optimistic"], second["rank"]) == (leaky, True, 1)
    assert REASON in second["cautions"][0]
    assert REASON not in str(first["cautions"])
    assert "3 images in its data" in card_of(StoredRun.of(lab.client.get_run(leaky)), [])

    assert honest[:8] in lab("promote", "best")
    with pytest.raises(UserError, match=f"optimistic: it uses {REASON}.* do without those images"):
        lab("promote", leaky)
    lab.client.delete_run(honest)
    assert best_run().run_id == leaky


@pytest.mark.system
def test_only_known_images_mark_a_run_and_those_of_a_test_set_are_left_out(lab, teach, clinic):
    teach(first_of(clinic, 2))
    run = lab.run("descriptor=glcm", "classifier=logistic")
    assert run.data.tags["optimistic"] == "false"
    tested = lab.run("descriptor=glcm", "classifier=logistic", f"data.test_path={clinic}")
    assert tested.data.tags["optimistic"] == "true"
    assert tested.data.params["data.test_known_images"] == "2"
    table = lab.table(tested, "test_predictions.csv")
    left_out = {Path(name).name for name in table["image"][table["overlaps"] == 1]}
    assert left_out == {file.name for file in first_of(clinic, 2)}


def disguised(files, folder):
    """Copies with other names, sizes and formats, in their class folders."""
    for number, file in enumerate(files):
        (place := folder / file.parent.name).mkdir(parents=True, exist_ok=True)
        Image.open(file).resize((170, 140)).save(place / f"{file.stem[-3:]}{number}.png")
    return folder


def overlap_of(folder, model, *keys):
    row = glaucolab.evaluate(folder, *keys, model=model).iloc[0]
    return row["test_overlap"], row["overlap_checked"]


def test_builtin_is_not_tested_on_known_images_or_their_patients(lab, teach, clinic, caplog):
    files = first_of(clinic, 10)
    teach(files[:2])
    copies = disguised(files, Path("copies"))
    names = sorted(file.name for file in copies.rglob("*.png"))
    rows = (f"{name},p{0 if number == 9 else number}" for number, name in enumerate(names))
    (copies / "patients.csv").write_text("\n".join(["image,patient", *rows]))
    assert overlap_of(copies, "builtin") == (3, True)
    assert "does not say" not in caplog.text
    assert StoredRun.of(*lab.runs("evaluation")).tags["optimistic"] == "false"


def test_turned_copies_are_known_also_among_new_images(lab, teach, clinic, caplog):
    files = first_of(clinic, 12)
    teach(files[:4])
    for file, degrees in zip(files, [0, 10, -23, 90] * 3, strict=True):
        (place := Path("turned", file.parent.name)).mkdir(parents=True, exist_ok=True)
        Image.open(file).rotate(degrees, Image.Resampling.BICUBIC).save(place / file.name)
    glaucolab.evaluate("turned", model="builtin")
    assert "trained on the eyes or patients of 4 images" in caplog.text


def test_an_evaluation_on_one_of_its_training_sets_is_optimistic(lab, teach, clinic, caplog):
    teach(first_of(clinic, 10))  # The six that are left may be copies that were missed.
    copies = disguised(first_of(clinic, 16), Path("copies"))
    assert "(16 images, optimistic)" in lab("evaluate", copies, "--model", "builtin")
    assert "Optimistic: the ready model's network has already learnt" in caplog.text
    (run,) = lab.runs("evaluation")
    assert (run.data.tags["optimistic"], run.data.params["data.test_known_images"]) == (
        "true",
        "10",
    )
    lab.client.set_tag(run.info.run_id, "optimistic", "false")
    (shown,) = json.loads(lab("compare", "--outside", "--format", "json"))
    assert REASON in shown["cautions"][0]
    assert not shown["overlap_checked"]


@pytest.mark.system
def test_an_adaptation_to_one_of_its_training_sets_is_optimistic(lab, clinic, monkeypatch):
    monkeypatch.setattr(KnownImages, "read", lambda content: known_of(first_of(clinic, 16)))
    glaucolab.adapt(disguised(first_of(clinic, 16), Path("copies")), model="builtin")
    (run,) = lab.runs()
    assert (run.data.tags["optimistic"], run.data.params["data.known_images"]) == ("true", "16")
    with pytest.raises(UserError, match=f"optimistic: it uses {REASON}"):
        lab("promote", "best")


@pytest.mark.system
def test_a_stored_model_and_its_children_go_by_the_fingerprints_that_it_carries(lab, clinic):
    glaucolab.export("earlier", model="builtin")
    theirs = fingerprints_of([*first_of(clinic, 2), *first_of(lab.eyes, 3)], Path("theirs.npz"))
    edit_code(Path("earlier"), "known.npz", lambda _: theirs.read_bytes())
    assert overlap_of(clinic, "builtin") == (0, True)
    assert overlap_of(clinic, "earlier") == (2, True)

    glaucolab.adapt(disguised(first_of(lab.eyes, 24), Path("site")), model="earlier")
    (child,) = lab.runs()
    assert child.data.metrics["overlap"] == 3
    assert child.data.params["data.overlap_checked"] == "true"
    assert child.data.tags["optimistic"] == "false"
    glaucolab.export("child", model=f"runs:/{child.info.run_id}/model")
    assert overlap_of(clinic, "child") == (2, True)

    with np.load(theirs) as tables:
        np.savez("other.npz", **{**tables, "method": known.METHOD + 1})
    edit_code(Path("earlier"), "known.npz", lambda _: Path("other.npz").read_bytes())
    edit_code(Path("earlier"), "known.py", lambda code: code.replace(b"METHOD = ", b"METHOD = 1+"))
    assert overlap_of(clinic, "earlier") == (0, False)


@pytest.mark.system
def test_a_model_trained_on_pretrained_inherits_the_known_images(lab, clinic, monkeypatch):
    theirs = known_of(first_of(clinic, 2))
    run = lab.run("descriptor=pretrained", "classifier=logistic")
    assert run.data.tags["optimistic"] == "false"
    monkeypatch.setattr(KnownImages, "read", lambda content: theirs)
    assert overlap_of(clinic, f"runs:/{run.info.run_id}/model") == (2, True)

    theirs = known_of(first_of(clinic, 16))
    few = disguised(first_of(clinic, 10), Path("few"))
    assert overlap_of(few, f"runs:/{run.info.run_id}/model") == (0, False)
    card = glaucolab.export("model", model=f"runs:/{run.info.run_id}/model") / "MODEL_CARD.md"
    assert "few (optimistic)" in card.read_text()
