"""A model declares itself, proves itself however it is loaded, and runs its own code."""

import io
import json
import os
import shutil
import signal
import zipfile
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import psutil
import pytest

from glaucolab._core.errors import UserError
from glaucolab.data.images import decode_image
from glaucolab.imaging.framing import Framing
from glaucolab.model.storage import saving
from glaucolab.model.storage.runtime.manifest import CONTENTS, MANIFEST, PARTS, ModelError, checksum
from glaucolab.model.storage.runtime.process import TIMEOUT_VARIABLE, OwnProcess
from glaucolab.report.csv_text import from_csv
from glaucolab.tracking.models import model_folder
from glaucolab.workflows.models.finding import find_model


@pytest.fixture
def uri(lab):
    return f"runs:/{lab.first_run('classifier=logistic').info.run_id}/model"


@pytest.fixture
def exported(lab, uri):
    lab("export", "model", "--model", uri)
    return Path("model").absolute()


def edit_manifest(folder, change):
    manifest = json.loads((folder / CONTENTS / MANIFEST).read_text())
    change(manifest)
    (folder / CONTENTS / MANIFEST).write_text(json.dumps(manifest))


def edit_code(folder, file, change):
    """As if another release had stored the model."""
    (bundle,) = (folder / CONTENTS).glob("*.zip")
    with zipfile.ZipFile(bundle) as old, zipfile.ZipFile(buffer := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name.endswith(file) else old.read(name))
    bundle.unlink()
    name = f"glaucolab-{checksum(buffer.getvalue())[:16]}.zip"
    bundle.with_name(name).write_bytes(buffer.getvalue())
    edit_manifest(folder, lambda m: m.update(code={name: checksum(buffer.getvalue())}))


def images(lab, count=3):
    files = sorted(lab.eyes.rglob("*.jpg"))[:count]
    return pd.DataFrame({"image": [file.read_bytes() for file in files]})


def test_runs_share_their_code_and_a_registered_model_takes_a_copy(lab, uri):
    run = lab.run("descriptor=dwt", "classifier=logistic", "optimizer=grid")
    folder = model_folder(run.info.run_id)
    files = [f for place in (folder, lab.file(run, "")) for f in place.rglob("*") if f.is_file()]
    assert len(files) <= 40
    assert [file.suffix for file in files if file.suffix in (".py", ".zip", ".onnx")] == [".py"]
    (shared,) = Path("mlruns").rglob("*.zip")

    shutil.copytree(folder, "apart")
    with pytest.raises(UserError, match=r"lacks glaucolab-.*export"):
        find_model("apart").load()
    expected = mlflow.pyfunc.load_model("apart").predict(images(lab))  # It asks the store.

    lab("promote", run.info.run_id, "--force")
    shutil.rmtree(shared.parent)
    assert mlflow.pyfunc.load_model("models:/glaucoma/1").predict(images(lab)).equals(expected)
    lab.run("seed=1")
    assert shared.is_file()


def test_one_test_vector_shows_the_retina_around_the_disc():
    frames = [Framing().frame(decode_image(file)) for file in saving._generated_files().values()]
    assert [frame.surround is not None for frame in frames] == [False, True]


def move_a_feature(manifest):
    manifest["test_vectors"][1]["expected"]["features"][0] += 1


CHANGES = {
    "format 3.*Upgrade": lambda m: m.update(format=3),
    "probability of the crop is": lambda m: m["decision"].update(intercept=99),
    "threshold of the crop is": lambda m: m["decision"].update(threshold=0.501),
    "features of the whole photograph have changed": move_a_feature,
    "framing is not the one": lambda m: m["parts"]["framing"]["parameters"].update(size=65),
    "parts.skops is damaged": lambda m: m["files"].update({PARTS: "0"}),
    "zip is damaged": lambda m: m.update(code=dict.fromkeys(m["code"], "0")),
}


def test_every_way_of_loading_checks_what_is_declared(lab, exported):
    for number, (message, change) in enumerate(CHANGES.items()):
        edit_manifest(shutil.copytree(exported, Path(str(number))), change)
        with pytest.raises(UserError, match=message):
            lab("predict", lab.eyes, "--model", number)
        with pytest.raises(ValueError, match=message):
            mlflow.pyfunc.load_model(str(number))


def test_what_is_not_known_is_null(lab, exported):
    model = find_model(str(exported)).load()
    known, unknown = model.answer([images(lab, 1)["image"][0], b"torn"]).to_dict("records")
    assert known["eye"] in ("left", "right")
    assert json.dumps(unknown, allow_nan=False).count("null") == len(unknown) - 2


def test_a_failure_names_its_likely_cause(exported):
    edit_manifest(exported, move_a_feature)
    with pytest.raises(UserError, match=r"have changed\.$"):
        find_model(str(exported)).load()
    (exported / "requirements.txt").write_text("numpy==1.0\n")
    with pytest.raises(UserError, match=r"another numpy: pip install -r .*requirements\.txt"):
        find_model(str(exported)).load()
    (exported / CONTENTS / MANIFEST).write_text("{")
    with pytest.raises(UserError, match=r"manifest\.json is damaged"):
        find_model(str(exported)).load()


def test_a_model_of_another_release_keeps_its_code_and_its_columns(lab, exported):
    before = from_csv(lab("predict", lab.eyes / "normal", "--model", exported))

    def declare(manifest):
        del manifest["outputs"]["disc_x"]
        manifest["outputs"]["opposite"] = "Float64"

    opposite = b"""
plain = TrainedModel.predict
def predict(*arguments):
    print("no reply")
    return plain(*arguments).eval("opposite = 1 - probability")
TrainedModel.predict = predict"""
    edit_code(exported, "model/trained.py", lambda source: source + opposite)
    edit_manifest(exported, declare)
    model = find_model(str(exported)).load()
    answers = model.answer([f.read_bytes() for f in sorted((lab.eyes / "normal").iterdir())], True)
    np.testing.assert_allclose(answers["opposite"], 1 - before["probability"])
    assert answers["status"].tolist() == before["status"].tolist()
    assert "disc_x" not in answers
    assert np.vstack(answers["features"]).shape[1] > 1
    assert not list(exported.rglob("__pycache__"))


@pytest.mark.system
def test_a_model_finds_the_disc_with_its_own_network(lab, exported):
    edit_code(exported, "disc_finder.onnx", lambda _: b"another")
    with pytest.raises(ValueError, match="own code failed"):
        mlflow.pyfunc.load_model(exported)


ECHO = """
import json, os, sys
for line in sys.stdin:
    if json.loads(line)["images"] == ["ZGll"]:
        os._exit(3)
    print(json.dumps({"pid": [os.getpid()]}), flush=True)"""


@pytest.mark.parametrize(
    ("blow", "report"), [(signal.SIGKILL, "ended with status -9"), (signal.SIGSTOP, "no answer")]
)
def test_a_process_that_dies_or_hangs_is_reported_and_restarted(blow, report, caplog, monkeypatch):
    ask = OwnProcess(["-c", ECHO], [])
    first = int(ask([], False)["pid"][0])
    os.kill(first, blow)
    monkeypatch.setenv(TIMEOUT_VARIABLE, "2")
    second = int(ask([bytes(1_000_000)], False)["pid"][0])  # more than a pipe holds
    assert report in caplog.text
    assert ask([], False)["pid"][0] == second
    del ask
    assert not any(map(psutil.pid_exists, (first, second)))


def test_a_request_that_kills_it_twice_fails_alone(monkeypatch):
    ask = OwnProcess(["-c", ECHO], [])
    with pytest.raises(ModelError, match="status 3, also when started again"):
        ask([b"die"], False)
    assert len(ask([], False)) == 1
    monkeypatch.setenv(TIMEOUT_VARIABLE, "soon")
    with pytest.raises(ModelError, match="number of seconds"):
        ask([], False)
