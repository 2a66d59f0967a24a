"""A store that can be read but not written, at another path than before, as in a container."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from .processes import Process, program


@pytest.fixture(scope="module")
def glaucolab(promoted, images):
    # Without its capabilities, root is bound by permissions as any user is.
    as_a_user = [program("setpriv"), "--bounding-set=-all"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(promoted.database.parent, folder / "mlruns")
        shutil.copytree(images, folder / "eyes")
        for path in folder, *folder.rglob("*"):
            path.chmod(0o555 if path.is_dir() else 0o444)
        environment = {"PATH": os.environ["PATH"], "HOME": name}

        def run(*arguments):
            command = *as_a_user, sys.executable, "-m", "glaucolab", *arguments
            return promoted.enter_context(Process(command, cwd=folder, env=environment))

        yield run


def test_it_is_compared_and_its_champion_predicts(glaucolab, promoted):
    board = glaucolab("compare").succeeds().out
    assert all(run.info.run_id[:8] in board for run in promoted.runs())
    assert glaucolab("predict", "eyes").succeeds().out.count("models:/glaucoma/1") == 36


@pytest.mark.parametrize("command", ["run data.path=eyes", "promote best --force --name other"])
def test_a_command_that_writes_names_the_variable(glaucolab, command):
    process = glaucolab(*command.split()).wait()
    assert process.status == 1
    assert "MLFLOW_TRACKING_URI" in process.err
    assert "Traceback" not in process.err
