"""A user's working folder, with a store and a cache of its own."""

import os
import shutil
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pandas as pd

from glaucolab.tracking.location import sqlite_uri
from glaucolab.tracking.schema import Artifact, Kind, Tag

from .processes import Process, answers, free_port

OWN = Path(__file__).with_name("own")
SMALL = ("framing=none", "framing.size=64", "validation.folds=3", "validation.inner_folds=2")
PUPPET = "classifier=puppet"
# Two runs: the first finishes, and the second waits at the gate.
STALLING = (PUPPET, "classifier.model.patience=null,0")


class Lab(ExitStack):
    def __init__(self, folder, images, store=None):
        super().__init__()
        self.folder, self.images = folder, images
        self.python = sys.executable
        self.database = folder / "mlruns/mlflow.db"
        # MLflow mutes its telemetry where it sees CI or pytest, which would hide ours failing to.
        hidden = ("MLFLOW_", "GLAUCOLAB_", "PYTEST_", "SLURM_", "OMP_", "CI")
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith(hidden)}
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)  # Or new environments start slowly.
        path = os.pathsep.join(filter(None, [str(OWN), os.environ.get("PYTHONPATH")]))
        self.set(LAB=folder, GLAUCOLAB_CACHE=folder / "cache", PYTHONPATH=path)
        if store:
            shutil.copytree(store, self.database.parent)

    def __exit__(self, *details):
        super().__exit__(*details)
        outgoing = self.folder / "outgoing"
        assert not outgoing.exists(), outgoing.read_text()

    def set(self, **variables):
        self.environment |= {name: str(value) for name, value in variables.items()}

    def start(self, *command):
        return self.enter_context(Process(command, cwd=self.folder, env=self.environment))

    def glaucolab(self, *arguments):
        return self.start(self.python, "-m", "glaucolab", *arguments)

    def sweep(self, *overrides):
        data = f"data.path={self.images}"
        return self.glaucolab("run", "--config-dir", OWN, data, *SMALL, *overrides)

    def stalled_sweep(self, *overrides, workers=1):
        (self.folder / "gate").touch()
        process = self.sweep(*overrides)
        process.until(lambda: len(list(self.folder.glob("waiting-*"))) >= workers)
        # The run before the stalled one may still be on its way into the store.
        names = [word.partition("=")[2] for word in overrides if "tracking.experiment=" in word]
        process.until(lambda: self.statuses(Kind.CONFIGURATION, *names)["RUNNING"] <= workers, 0.2)
        return process

    def open_gate(self):
        (self.folder / "gate").unlink()

    def fits(self):
        """The puppet's tally."""
        return [int(line) for line in (self.folder / "fits").read_text().split()]

    def server(self, *arguments):
        """`glaucolab ui` or `glaucolab serve`, once it answers, and its address."""
        url = f"http://127.0.0.1:{(port := free_port())}"
        process = self.glaucolab(*arguments, "--port", port)
        process.until(lambda: answers(f"{url}/health"), interval=0.3)
        return process, url

    def predict(self, *arguments):
        out = self.folder / "scores.csv"
        self.glaucolab("predict", *arguments, "--out", out).succeeds()
        return pd.read_csv(out, index_col="image")

    @property
    def client(self):
        from mlflow import MlflowClient

        uri = self.environment.get("MLFLOW_TRACKING_URI", sqlite_uri(self.database))
        return MlflowClient(uri, uri)

    def runs(self, kind=Kind.CONFIGURATION, experiment="glaucolab"):
        experiment_id = self.client.get_experiment_by_name(experiment).experiment_id
        return self.client.search_runs([experiment_id], f"tags.`{Tag.KIND}` = '{kind}'")

    def statuses(self, *arguments, **keywords):
        return Counter(run.info.status for run in self.runs(*arguments, **keywords))

    def artifacts(self, name=Artifact.PREDICTIONS, experiment="glaucolab"):
        """The text of one artifact of every finished run, by the run's name."""
        runs = [run for run in self.runs(experiment=experiment) if run.info.status == "FINISHED"]
        paths = {r.info.run_name: self.client.download_artifacts(r.info.run_id, name) for r in runs}
        return {run: Path(path).read_text() for run, path in paths.items()}


def parents_of(runs):
    return {run.data.tags[Tag.PARENT] for run in runs}
