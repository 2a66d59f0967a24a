"""Which answers are given, by a model of today and by one of the first release, however asked."""

import base64
import shutil
from pathlib import Path

import click
import cv2
import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from skimage import data
from starlette.testclient import TestClient

from glaucolab._core.errors import UserError
from glaucolab.data.demo import demo_eye, write_demo
from glaucolab.imaging.examination import NO_DISC
from glaucolab.model.storage.runtime.answers import DEMO, FAR, GREY, OK, SEEN
from glaucolab.report.csv_text import from_csv
from glaucolab.tracking.internals.scoring import scoring_app
from glaucolab.workflows.models.finding import UNFINISHED, find_model
from glaucolab.workflows.training import splitting


def macula():
    return cv2.resize(data.retina(), (700, 700), interpolation=cv2.INTER_AREA)[220:480, 250:510]


def save(path, rgb):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(path, rgb[..., ::-1] if rgb.ndim == 3 else rgb)


def in_plain_mlflow(uri, files):
    images = pd.DataFrame({"image": [file.read_bytes() for file in files]})
    return mlflow.pyfunc.load_model(str(uri)).predict(images)


def client_of(folder):
    return TestClient(scoring_app(find_model(str(folder)).load()), "http://localhost")


def encoded(file):
    return base64.b64encode(file.read_bytes()).decode()


@pytest.fixture(scope="module")
def first_release(tmp_path_factory, unpack_stored):
    folder = tmp_path_factory.mktemp("first")
    unpack_stored(folder, 1)
    return folder


@pytest.fixture(scope="module")
def old_server(first_release):
    return client_of(first_release / "exports/svm")


@pytest.fixture(scope="module")
def mixed(first_release):
    """A training image, a macula and a grey eye."""
    folder = first_release / "mixed"
    save(folder / "2.png", macula())
    save(folder / "3.png", demo_eye(77, glaucoma=True)[..., 1])
    shutil.copy(next((first_release / "photos").rglob("*.jpg")), folder / "1.jpg")
    return sorted(folder.iterdir())


@pytest.mark.system
def test_an_old_model_follows_todays_rules(lab, first_release, old_server, mixed):
    old = first_release / "exports/svm"
    reply = old_server.post("/invocations", json={"inputs": list(map(encoded, mixed))})
    lab("export", "again", "--model", old, "--with-training-features")
    for answers in (
        from_csv(lab("predict", *mixed, "--model", old)),
        pd.DataFrame(reply.json()["predictions"]),
        in_plain_mlflow("again", mixed),
    ):
        assert answers["status"].tolist() == [SEEN, NO_DISC, GREY]
        for column in "probability", "prediction":
            assert answers[column].notna().tolist() == [True, False, False]


@pytest.mark.system
def test_an_old_demo_is_known_by_its_card_and_says_so_once_exported(lab, first_release, mixed):
    shutil.copytree(first_release / "exports/svm", "old")
    with Path("old/MODEL_CARD.md").open("a") as card:
        card.write("\n**Demo.** It was trained on generated images.\n")
    lab("export", "again", "--model", "old")
    assert in_plain_mlflow("again", mixed)["status"].tolist() == [DEMO, NO_DISC, GREY]


def test_a_demo_model_is_never_ok(lab, monkeypatch, caplog):
    monkeypatch.setattr(splitting, "DEMO_IMAGES", 40)
    lab("run", "framing=none", "framing.size=64", "validation.folds=2", "validation.inner_folds=2")
    uri = f"runs:/{lab.runs()[0].info.run_id}/model"
    save("new/generated.png", demo_eye(77, glaucoma=True))
    save("new/real.png", data.retina())
    files = sorted(Path("new").iterdir())
    lab("export", "model", "--model", uri)
    for answers in (
        from_csv(lab("predict", "new", "--model", uri)),
        from_csv(lab("predict", "new", "--model", "model")),
        in_plain_mlflow(uri, files),
        in_plain_mlflow("model", files),
    ):
        assert answers["status"].tolist() == [DEMO, DEMO]
        assert answers["probability"].between(0, 1).all()
    assert "The model is a demo" in caplog.text


def test_a_runs_test_set_and_evaluate_leave_out_the_same_images(lab, tmp_path, caplog):
    other = write_demo(tmp_path / "other", 10, seed=5, size=160)
    save(other / "normal/macula.png", macula())
    rows = [
        f"{file.name},{file.parent.name},{f'p{number // 2}' if number < 8 else ''}"
        for number, file in enumerate(sorted(other.rglob("*.*g")))
    ]
    (other / "labels.csv").write_text("\n".join(["image,label,patient", *rows]))
    run = lab.run(f"data.test_path={other}")
    printed = lab("evaluate", other, "--model", f"runs:/{run.info.run_id}/model")
    assert "By image (10 images)" in printed
    assert "By patient (8 images)" in printed
    assert "1 with no answer" in printed

    (evaluation,) = lab.runs("evaluation")
    ours, theirs = (lab.table(each, "test_predictions.csv") for each in (run, evaluation))
    assert ours["status"].tolist() == theirs["status"].tolist()
    assert set(ours.dropna(subset="probability")["status"]) <= {OK, FAR}
    np.testing.assert_allclose(ours["probability"], theirs["probability"], atol=1e-5)
    assert run.data.metrics["test_unscored"] == 1
    assert "No answer is given for 1 image of the test set" in caplog.text
    for name in "test_unscored", "test_images", "test_auc", "test_all_accuracy":
        assert run.data.metrics[name] == pytest.approx(evaluation.data.metrics[name])


PAYLOADS = {
    "records": lambda cells: {"dataframe_records": [{"image": cell} for cell in cells]},
    "split": lambda cells: {
        "dataframe_split": {"columns": ["image"], "data": [[cell] for cell in cells]}
    },
    "inputs": lambda cells: {"inputs": cells},
    "named inputs": lambda cells: {"inputs": {"image": cells}},
    "instances": lambda cells: {"instances": cells},
    "named instances": lambda cells: {"instances": [{"image": c} if c else {} for c in cells]},
}


@pytest.mark.parametrize("payload", PAYLOADS.values(), ids=PAYLOADS)
def test_each_payload_is_scored_and_a_bad_row_spoils_only_itself(
    first_release, old_server, payload
):
    expected = pd.read_csv(first_release / "expected/svm.csv").iloc[0]
    file = first_release / "new_photos" / expected["image"]
    bad = [None, 7, "", "é", encoded(file)[:401], str(file), file.as_uri()]
    reply = old_server.post("/invocations", json=payload([*bad, encoded(file)]))
    *refused, scored = reply.json()["predictions"]
    assert [row["status"].partition(":")[0] for row in refused] == ["unreadable"] * len(bad)
    assert {row["probability"] for row in refused} == {None}
    assert scored["probability"] == pytest.approx(expected["probability"], abs=1e-4)

    reply = old_server.post("/invocations", json=payload([str(file)]))
    assert reply.status_code == 400
    assert "opens no paths" in reply.text


@pytest.mark.parametrize(
    "body", ["", "[]", "{}", '{"image": "x"}', '{"inputs": 1, "instances": 2}']
)
def test_a_malformed_request_is_the_callers_error(old_server, body):
    headers = {"Content-Type": "application/json"}
    assert old_server.post("/invocations", content=body, headers=headers).status_code == 400


def test_an_export_fills_the_shells_folder_and_leaves_no_litter(lab, monkeypatch):
    uri = f"runs:/{lab.run('classifier=logistic').info.run_id}/model"
    (folder := Path("outer/model").absolute()).mkdir(parents=True)
    monkeypatch.chdir(folder)

    def killed(*_):
        shutil.copytree(folder.parent, folder.parents[2] / "killed")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", killed)
        for target in folder, folder.with_name("new"):
            shutil.rmtree(folder.parents[2] / "killed", ignore_errors=True)
            with pytest.raises(click.Abort):
                lab("export", target, "--model", uri)
    assert list(folder.parent.rglob("*")) == [folder]

    lab("export", ".", "--model", uri)
    assert Path("MLmodel").is_file()
    assert Path().samefile(folder)

    left = folder.parents[2] / "killed/new"
    assert {entry.name for entry in left.parent.iterdir()} == {"model", "new"}
    with pytest.raises(UserError, match="did not finish"):
        lab("predict", lab.eyes, "--model", left)
    (left / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match="not empty"):
        lab("export", left, "--model", uri)
    (left / "notes.txt").unlink()
    lab("export", left, "--model", uri)
    assert not (left / UNFINISHED).exists()
    find_model(str(left)).load()
