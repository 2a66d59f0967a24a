"""The images that the ready model's network was trained on flatter nothing unmarked."""

import json
from pathlib import Path

import pytest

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

REASON = "the ready model's network, which has already learnt the diagnoses"


def first_of(folder, count):
    return sorted(folder.rglob("*.jpg"), key=lambda file: file.name)[:count]


def fingerprints_of(files, out):
    KnownImages.of((rgb, sight(rgb).disc) for rgb in map(read_image, files)).write(out)
    return out


@pytest.fixture
def teach(monkeypatch, tmp_path):
    """Has the installed network know these files. GLCM stands in for a descriptor that uses it."""

    def teach(files):
        monkeypatch.setattr(known, "FILE", fingerprints_of(files, tmp_path / "known.npz"))
        known_images.cache_clear()

    monkeypatch.setattr(Glcm, "uses_ready_model", True)
    yield teach
    known_images.cache_clear()


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    return write_demo(tmp_path_factory.mktemp("sets") / "other", 16, seed=7, size=160)


def test_a_sweep_on_known_images_is_ranked_apart_and_promotes_its_honest_run(lab, teach):
    teach(first_of(lab.eyes, 3))
    fused = ("descriptor=fusion", "descriptor/parts=[glcm,zones]", "classifier=logistic")
    honest = lab.run("descriptor=zones", "classifier=logistic").info.run_id
    run = lab.run(*fused)
    leaky = run.info.run_id
    assert (run.data.tags["optimistic"], run.data.params["data.known_images"]) == ("true", "3")
    lab.client.set_tag(leaky, "optimistic", "false")

    first, second = json.loads(lab("compare", "--format", "json"))
    assert (first["run_id"], first["optimistic"], first["rank"]) == (honest, False, 1)
    assert (second["run_id"], second["optimistic"], second["rank"]) == (leaky, True, 1)
    assert REASON in second["cautions"][0]
    assert REASON not in str(first["cautions"])
    assert "3 images in its data" in card_of(StoredRun.of(lab.client.get_run(leaky)), [])

    assert honest[:8] in lab("promote", "best")
    with pytest.raises(UserError, match=f"optimistic: it uses {REASON}"):
        lab("promote", leaky)
    lab.client.delete_run(honest)
    assert best_run().run_id == leaky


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
