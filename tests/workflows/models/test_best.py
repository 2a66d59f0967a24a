"""`descriptor=pretrained` and `experiment=best`, from the config to an export."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import spearmanr

import glaucolab
from glaucolab import UserError
from glaucolab._core.source import PACKAGE
from glaucolab.data.demo import write_demo
from glaucolab.model.storage.runtime.manifest import CONTENTS, Manifest
from glaucolab.tracking.models import model_folder


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    return write_demo(tmp_path_factory.mktemp("best") / "few", 16, seed=3, size=160)


def classifier_of(run):
    declared = Manifest.read(model_folder(run.info.run_id) / CONTENTS).declared
    return json.dumps(declared["parts"]["classifier"])


def test_best_starts_from_the_ready_model_and_leaves_with_no_flag(lab, few):
    run = lab.run("experiment=best", data=few)
    assert run.data.tags["optimistic"] == "false"
    assert '"anchor": 0' in classifier_of(run)
    glaucolab.export("best", model=f"runs:/{run.info.run_id}/model")
    manifest = Manifest.read(Path("best") / CONTENTS)
    assert manifest.uses_ready_model
    assert not manifest.trained_on
    assert "diagnoses of ACRIMA" in Path("best/MODEL_CARD.md").read_text()

    new = sorted(lab.eyes.rglob("*.jpg"))[::4]
    own, ready = (glaucolab.predict(*new, model=model) for model in ("best", "builtin"))
    assert spearmanr(own.probability, ready.probability, nan_policy="omit").statistic > 0.8


def test_the_anchor_is_found_in_a_fusion_and_beside_covariates(lab, few):
    parts = "descriptor=fusion", "descriptor/parts=[measurements,pretrained]"
    run = lab.run(*parts, "classifier=anchored", "inputs=both", data=few)
    assert '"anchor": 8' in classifier_of(run)
    assert np.isfinite(run.data.metrics["auc"])


def test_a_search_that_could_move_the_anchor_is_refused(lab, few):
    search = "descriptor=fusion", "optimizer=grid", "+descriptor.space.lbp__points={grid:[4,6]}"
    with pytest.raises(UserError, match="List pretrained first"):
        lab.run(*search, "descriptor/parts=[lbp,pretrained]", data=few)
    run = lab.run(*search, "descriptor/parts=[pretrained,lbp]", "classifier.space=null", data=few)
    assert '"anchor": 0' in classifier_of(run)


@pytest.mark.parametrize(
    "key", ["descriptor/parts=[zones,lbp]", "descriptor.model.parts.zones.model.x=1"]
)
def test_the_parts_of_best_are_refused_with_a_way_out(lab, few, key):
    with pytest.raises(UserError, match="add descriptor=fusion"):
        lab.run("experiment=best", key, data=few)


@pytest.mark.system
def test_each_descriptor_of_a_sweep_gets_its_own_classifier_unless_one_is_named(lab, few):
    lab.run("descriptor=glcm,pretrained", data=few)
    lab.run("descriptor=pretrained", "classifier=logistic", data=few)
    assert [run.data.params["classifier"] for run in lab.runs()] == ["svm", "anchored", "logistic"]


@pytest.mark.system
def test_a_stored_model_outlives_the_packages_network(lab, few, tmp_path):
    uri = f"runs:/{lab.run('experiment=best', data=few).info.run_id}/model"
    before = lab("predict", few, "--model", uri)
    later = shutil.copytree(PACKAGE, tmp_path / "later/glaucolab")
    (later / "imaging/anatomy/signs.onnx").write_bytes(b"another network")
    command = [sys.executable, "-m", "glaucolab", "predict", few, "--model", uri]
    after = subprocess.run(command, cwd=later.parent, stdout=subprocess.PIPE, text=True, check=True)
    assert after.stdout == before
