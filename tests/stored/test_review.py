"""Runs and models of every format can be reviewed and explained, also in a process of their own."""

import pytest

from glaucolab.data.images import read_image
from glaucolab.evaluation.evidence import evidence_for
from glaucolab.imaging.examination import examine
from glaucolab.tracking.runs.queries import configurations, latest_run
from glaucolab.workflows.review.opening import material_for
from glaucolab.workflows.review.session import Review

pytestmark = pytest.mark.system


@pytest.fixture
def thaw(lab, tmp_path, monkeypatch, unpack_stored):
    def runs_of(number):
        unpack_stored(folder := tmp_path / "frozen", number)
        monkeypatch.chdir(folder)
        lab.use_store(folder / "mlruns")
        return configurations(latest_run(or_anyones=True).experiment_id)

    return runs_of


def explained(material):
    """The sentence that says whose answer the evidence for the first eye explains."""
    review = Review(material, "Ann")
    review.fill([0])
    assert review.table.loc[0, ["probability", "quality"]].notna().all()
    score, basis = material.answerer.scorer(eye := material.eyes[0])
    assert any(evidence_for(examine(read_image(eye.path)), score).effects.values())
    return basis


def test_a_model_and_a_run_of_format_1(thaw):
    run, *_ = thaw(1)
    assert not explained(material_for("photos", "exports/svm"))
    material = material_for(run.run_id, keys=["data.path=photos"])
    assert material.held_out[["probability", "threshold"]].notna().all(axis=None)
    assert "the held-out answer" in explained(material)


def test_an_exported_model_of_format_2(thaw):
    thaw(2)
    assert not explained(material_for("photos", "export"))


def test_an_adapted_run_of_a_users_descriptor(thaw):
    (run,) = (run for run in thaw(2) if "parent" in run.params)
    basis = explained(material_for(run.run_id, keys=["data.path=site"]))
    assert basis.startswith("This does not explain the held-out answer")


def test_a_run_with_a_covariate(thaw):
    (run,) = (run for run in thaw(2) if run.params.get("inputs") == "both")
    assert "add --labels FILE" in material_for(run.run_id, keys=["data.path=photos"]).cautions[-1]
    material = material_for(run.run_id, labels="photos.csv", keys=["data.path=photos"])
    assert explained(material).startswith("This explains")
