"""Installed as users install it, it works in an empty folder, on the oldest and newest Python."""

import signal
import zipfile
from pathlib import Path

import requests

from .environments import new_environment, uv
from .processes import PATIENCE, unavailable

CHECKOUT = Path(__file__).parents[2]
OLDEST, NEWEST = "3.11", "3.13"


def test_the_wheel_is_whole_and_works(new_lab):
    python = find_python(NEWEST)
    new_lab.enter_context(uv("build", CHECKOUT, "--out-dir", new_lab.folder / "dist")).succeeds()
    (wheel,) = (new_lab.folder / "dist").glob("*.whl")
    sources = {
        Path(place, file.relative_to(CHECKOUT / folder)).as_posix()
        for folder, place in [("src", ""), ("conf", "glaucolab/conf")]
        for file in (CHECKOUT / folder).rglob("*")
        if file.is_file() and not file.parent.match("__pycache__") | file.parent.match("*.egg-info")
    }
    with zipfile.ZipFile(wheel) as archive:
        assert sources - set(archive.namelist()) == set()

    new_environment(new_lab, wheel, python=python)
    first_steps(new_lab)


def test_the_last_commit_works_from_a_git_url_with_the_oldest_libraries(new_lab):
    oldest = "--requirements", CHECKOUT / "pyproject.toml", "--resolution", "lowest-direct"
    new_environment(new_lab, f"git+{CHECKOUT.as_uri()}", *oldest, python=find_python(OLDEST))
    first_steps(new_lab)


def find_python(version):
    with uv("python", "find", "--no-project", version) as search:
        if search.wait().status:
            unavailable(f"Python {version} is not installed")
        return search.out.strip()


def first_steps(lab):
    assert "promote" in lab.start(lab.python.with_name("glaucolab"), "--help").succeeds().out
    assert lab.predict(lab.images, "--model", "builtin")["probability"].nunique() > 2
    assert not lab.database.parent.exists()
    sweep = lab.sweep("classifier=svm,xgboost").succeeds()
    assert "xgboost" in sweep.out
    assert "Warning" not in sweep.err
    lab.glaucolab("promote", "best", "--force").succeeds()
    assert lab.predict(lab.images)["probability"].nunique() > 2

    ui, url = lab.server("ui")
    assert "<title>MLflow</title>" in requests.get(url, timeout=PATIENCE).text
    models = requests.get(f"{url}/api/2.0/mlflow/registered-models/search", timeout=PATIENCE)
    assert models.json()["registered_models"][0]["aliases"][0]["alias"] == "champion"
    assert ui.send(signal.SIGINT).succeeds().err == ""
