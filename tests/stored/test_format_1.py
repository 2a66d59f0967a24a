"""A store and its exports, as the first release wrote them, open whole and answer as they did."""

import io
from pathlib import Path

import mlflow.pyfunc
import pandas as pd
import pytest

VERSIONS = {"xgboost": 1, "svm": 2, "committee": 3}
ANSWERS = ["image", "probability", "prediction", "disc_x", "disc_y", "disc_radius", "threshold"]


@pytest.fixture
def frozen(lab, tmp_path, monkeypatch, unpack_stored):
    folder = tmp_path / "frozen"
    unpack_stored(folder, 1)
    monkeypatch.chdir(folder)
    lab.use_store(folder / "mlruns")
    return folder


def assert_as_before(table, model, columns=ANSWERS):
    expected = pd.read_csv(f"expected/{model}.csv")
    # Another processor may round the disc finder's sums differently.
    pd.testing.assert_frame_equal(table[columns], expected[columns], check_dtype=False, atol=1e-4)


def printed(text):
    return pd.read_csv(io.StringIO(text))


@pytest.mark.parametrize("model", VERSIONS)
def test_a_registered_model_and_its_export_answer_as_before(lab, frozen, model):
    for uri in (f"models:/glaucoma/{VERSIONS[model]}", f"exports/{model}"):
        assert_as_before(printed(lab("predict", "new_photos", "--model", uri)), model)


def test_plain_mlflow_loads_an_export(frozen):
    files = [path.read_bytes() for path in sorted(Path("new_photos").rglob("*.jpg"))]
    model = mlflow.pyfunc.load_model("exports/committee")
    assert_as_before(model.predict(pd.DataFrame({"image": files})), "committee", ANSWERS[1:])


def test_the_runs_keep_their_figures(lab, frozen):
    expected = pd.read_csv("expected/compare.csv")
    columns = ["run_id", "run_name", "auc", "auc_low", "sensitivity", "kappa", "command"]
    board = printed(lab("compare", "--format", "csv", "--html", "report.html"))
    pd.testing.assert_frame_equal(board[columns], expected[columns])
    assert all(run_id[:8] in Path("report.html").read_text() for run_id in expected["run_id"])
    (evaluation,) = lab.runs("evaluation")
    assert len(lab.table(evaluation, "test_predictions.csv")) == 12


def test_the_alias_walks_back_through_its_history(lab, frozen):
    assert "version 2" in lab("rollback")
    assert "version 1" in lab("rollback")


@pytest.mark.system
def test_an_old_run_is_evaluated_and_promoted(lab, frozen):
    assert "12 images" in lab("evaluate", "new_photos", "--model", "models:/glaucoma/2")
    assert "version 1" in lab("promote", "best", "--name", "again")


@pytest.mark.system
def test_an_old_model_is_exported_with_requirements_that_macos_has(lab, frozen):
    lab("export", "again", "--model", "models:/glaucoma/1")
    for name in ("requirements.txt", "conda.yaml"):
        assert "xgboost==3.2.0; sys_platform == 'darwin'" in Path("again", name).read_text()


def test_a_paper_is_written_from_old_runs_and_their_evaluation(lab, frozen):
    (evaluation,) = lab.runs("evaluation")
    outside = printed(lab("compare", evaluation.info.run_id, "--format", "csv")).iloc[0]
    assert outside["model_run"] == lab.client.get_model_version("glaucoma", "3").run_id
    lab("report", "paper", evaluation.info.run_id)
    best = pd.read_csv("expected/compare.csv").iloc[0]
    figures = pd.read_csv("paper/tables/performance.csv").query("Measure == 'AUC'")
    assert figures["By image"].tolist() == [best["auc"], evaluation.data.metrics["test_auc"]]
    assert figures["Data"].iloc[1] == "new_photos (outside test, overlap unchecked)"
    assert "excluded before scoring were not recorded" in Path("paper/methods.md").read_text()
