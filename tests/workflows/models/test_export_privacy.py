"""What leaves by default holds nothing that belongs to one training image."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier as Forest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from glaucolab._core.cache import content_digest
from glaucolab._core.errors import UserError
from glaucolab.data.demo import write_demo
from glaucolab.model.storage.privacy import may_keep_rows
from glaucolab.report.csv_text import from_csv


def contents(folder):
    for file in filter(Path.is_file, Path(folder).rglob("*")):
        yield file.read_bytes()
        if file.suffix == ".skops":
            with zipfile.ZipFile(file) as archive:
                yield from map(archive.read, archive.namelist())


def traces(folder, photos):
    """How many hashes of the photographs it holds, and how many arrays with an entry for each."""
    hashes = [content_digest(file.read_bytes()).encode() for file in photos.rglob("*.jpg")]
    everything = list(contents(folder))
    arrays = [np.load(io.BytesIO(data)) for data in everything if data.startswith(b"\x93NUMPY")]
    assert arrays
    known = sum(any(digest in data for data in everything) for digest in hashes)
    return known, sum(len(hashes) in array.shape for array in arrays)


@pytest.mark.parametrize("classifier", ["logistic", "xgboost", "random_forest", "ann"])
def test_no_hash_and_no_row_leaves(lab, classifier):
    run = lab.first_run(f"classifier={classifier}")
    lab("export", "model", "--model", f"runs:/{run.info.run_id}/model")
    assert traces("model", lab.eyes) == (0, 0)


@pytest.mark.parametrize("classifier", ["svm", "committee"])
def test_a_model_that_needs_its_rows_leaves_only_when_asked(lab, classifier, caplog):
    uri = f"runs:/{lab.first_run(f'classifier={classifier}').info.run_id}/model"
    with pytest.raises(UserError, match=r"classifier=logistic.*--with-training-features"):
        lab("export", "model", "--model", uri)
    assert not Path("model").exists()
    lab("export", "model", "--model", uri, "--with-training-features")
    hashes, arrays = traces("model", lab.eyes)
    assert hashes == 60
    assert arrays or classifier == "svm"  # That keeps only its support vectors.
    assert "may see the training data" in caplog.text
    with pytest.raises(UserError, match="Not exported"):
        lab("export", "again", "--model", "model")


def test_a_classifier_that_is_not_known_is_taken_to_keep_rows():
    def keeps(*kinds):
        return may_keep_rows(f"{kind.__module__}.{kind.__name__}" for kind in kinds)

    assert not keeps(StandardScaler, LinearSVC)
    assert all(
        keeps(StandardScaler, kind) for kind in (SVC, KNeighborsClassifier, PCA, Forest, Path)
    )


def test_an_export_finds_its_overlap_through_its_run_or_says_that_it_cannot(lab, caplog):
    run = lab.first_run("classifier=logistic")
    lab("export", "model", "--model", f"runs:/{run.info.run_id}/model")
    other = write_demo(Path("other"), 10, seed=5, size=160)
    (other / "normal/old.jpg").write_bytes(next((lab.eyes / "normal").iterdir()).read_bytes())
    lab("evaluate", other, "--model", "model")
    assert lab.runs("evaluation")[-1].data.metrics["test_overlap"] == 1
    description = Path("model/MLmodel")
    description.write_text(description.read_text().replace(run.info.run_id, "0" * 32))
    lab("evaluate", other, "--model", "model")
    assert "does not say which images" in caplog.text


@pytest.mark.system
def test_a_model_of_format_1_leaves_without_its_rows_and_answers_as_before(lab, unpack_stored):
    unpack_stored("old", 1)
    assert all(traces("old/exports/xgboost", Path("old/photos")))
    Path("old/exports/xgboost/scores.csv").write_text("the training images' calls")
    lab("export", "model", "--model", "old/exports/xgboost")
    assert not Path("model/scores.csv").exists()
    assert traces("model", Path("old/photos")) == (0, 0)
    answers = from_csv(lab("predict", "old/new_photos", "--model", "model"))
    before = from_csv(Path("old/expected/xgboost.csv").read_text())
    np.testing.assert_allclose(answers["probability"], before["probability"], atol=1e-4)
    assert (answers["status"] == "ok").sum() >= (before["status"] == "ok").sum() - 1
    with pytest.raises(UserError, match="Not exported"):
        lab("export", "again", "--model", "old/exports/committee")
