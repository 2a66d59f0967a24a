"""What a run does about its files, its cache and its limits."""

import json
import shutil
import stat
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from glaucolab._core.errors import UserError
from glaucolab.classifiers import Committee, centres
from glaucolab.data.demo import demo_eye
from glaucolab.evaluation import features, nested
from glaucolab.model.storage.archive import read_model
from glaucolab.model.storage.runtime.manifest import CONTENTS
from glaucolab.tracking.models import model_folder


def probabilities(lab, run):
    return lab.table(run)["probability"].tolist()


def test_a_file_that_changes_during_a_run_spoils_no_other(lab, tmp_path, monkeypatch):
    changing = shutil.copytree(lab.eyes, tmp_path / "changing")
    first, *_, last = sorted(changing.rglob("*.jpg"))

    def after_a_change(*arguments):
        shutil.copy(last, first)
        return features.Features(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(nested, "Features", after_a_change)
        with pytest.raises(UserError, match=f"{first.name} changed while it was in use"):
            lab.run(data=changing)
    after = probabilities(lab, lab.run())
    monkeypatch.setenv("GLAUCOLAB_CACHE", str(tmp_path / "cold"))
    lab.run("tracking.experiment=cold")
    assert [probabilities(lab, run) for run in lab.runs() if run.info.status == "FINISHED"] == [
        after,
        after,
    ]


@pytest.mark.own_work
def test_a_damaged_cache_changes_no_result(lab, tmp_path):
    before = probabilities(lab, lab.run())
    entries = {file: file.read_bytes() for file in (tmp_path / "cache").rglob("*.arrays")}
    assert len(entries) > 3
    for file, entry in entries.items():
        kept = len(entry) // 2
        file.write_bytes(entry[:kept].ljust(len(entry), b"\0"))
    again = lab.run("tracking.experiment=again")
    assert len(lab.runs()) == 2
    assert probabilities(lab, again) == before


def test_a_run_records_its_decoder_and_keeps_its_cache_private(lab, tmp_path):
    lab.empty_cache()
    versions = json.loads(lab.file(lab.run(), "versions.json").read_text())
    assert {"pillow", "pydicom", "simplejpeg"} < set(versions)
    assert {"pillow", "pydicom", "pylibjpeg-libjpeg", "simplejpeg"} < versions.keys()
    folders = [tmp_path / "cache", *(tmp_path / "cache").rglob("*/")]
    assert tmp_path / "cache/sweeps" in folders
    assert {stat.S_IMODE(folder.stat().st_mode) for folder in folders} == {0o700}


def test_the_svm_of_a_run_on_crops_is_not_upset_by_a_retina(lab, tmp_path):
    mixed = shutil.copytree(lab.eyes, tmp_path / "mixed")
    for seed in range(100, 102):
        eye = demo_eye(seed, glaucoma=bool(seed % 2), size=600, whole=True)
        Image.fromarray(eye).save(mixed / ("normal", "glaucoma")[seed % 2] / f"whole{seed}.png")
    run = lab.run("descriptor=zones", "framing=auto", data=mixed)
    model = classifier_of(run)
    crop = np.random.default_rng(0).normal(size=(1, model.n_features_in_))
    whole = crop.copy()
    crop[:, -297:] = 0
    assert model.decision_function(whole) == model.decision_function(crop)


def classifier_of(run):
    return read_model(model_folder(run.info.run_id) / CONTENTS).classifier


def test_a_kernel_classifier_past_its_limit_is_stored_with_its_centres(lab, monkeypatch):
    monkeypatch.setattr(Committee, "most_exact", 59)
    monkeypatch.setattr(centres, "CENTRES", 20)
    assert classifier_of(lab.run("classifier=committee")).centres == 20


@pytest.mark.parametrize(
    ("memory", "overrides", "cause"),
    [
        (500_000, [], "A set of 60 images"),
        (900_000, [], "Fitting 1,024 features of 60 images"),
        (9e6, ["descriptor=hwt", "optimizer=gso", "framing.size=256"], "keeps each frame"),
    ],
)
def test_what_cannot_fit_in_memory_is_refused_before_any_image_is_decoded(
    lab, tmp_path, monkeypatch, memory, overrides, cause
):
    lab.empty_cache()
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=memory))
    with pytest.raises(UserError, match=f"{cause}.* needs at least .* larger machine"):
        lab.run(*overrides)
    assert not list((tmp_path / "cache").rglob("*.arrays"))


@pytest.mark.parametrize(
    "overrides",
    [
        "descriptor.model.points=17",
        "descriptor.model.radius=200",
        "descriptor=glcm descriptor.model.levels=300",
        "descriptor=glcm descriptor.model.distances=[2000]",
        "descriptor=hwt descriptor.model.levels=9",
        "descriptor=hwt descriptor.model.bins=1",
        "descriptor=hwt descriptor.model.wavelet=db99",
        "descriptor=dwt descriptor.model.wavelets=[db99]",
        "channel=rgb framing.size=5000",
        "classifier=xgboost classifier.model.reg_lambda=-1",
        "classifier=xgboost classifier.model.min_child_weight=-1",
        "optimizer=grid classifier.space.C.grid=[-1,0]",
        "optimizer=random ++descriptor.space.points={low:20,high:30}",
        "optimizer=gso ++optimizer.sampler.members=2",
    ],
)
def test_a_setting_past_its_limit_is_refused_before_any_work(lab, tmp_path, overrides):
    lab.empty_cache()
    with pytest.raises(UserError, match=r"Give|Make|Use"):
        lab.run(*overrides.split())
    assert not list((tmp_path / "cache").rglob("*.arrays"))
