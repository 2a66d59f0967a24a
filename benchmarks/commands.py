"""Every command and Python function, as users call it, on a large study and a small one."""

import base64
import json
import logging
import os
import sys
import urllib.request
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from tempfile import mkdtemp
from unittest.mock import patch

import cv2

import glaucolab
from benchmarks.timing import GLAUCOLAB, Timed, Workplace, free_port, heading, row, timed
from glaucolab._core.parallel import batches, one_thread_each, parallel_map
from glaucolab.data.demo import write_demo
from glaucolab.data.images.files import find_images

REQUEST_IMAGES = 50
RUN = "descriptor=zones classifier=logistic data.path=photos"

# In order, since each builds on those before. Each set of images is new to its first command.
COMMANDS = {
    "audit": "audit photos",
    "run, with zones and a grid": f"run {RUN} optimizer=grid",
    "run, all the others": f"run {RUN} classifier.model.C=range(1,{{runs}})",
    "compare": "compare",
    "compare --html": "compare --html report.html",
    "promote": "promote best --force",
    "predict": "predict photos",
    "measure": "measure photos",
    "evaluate": "evaluate hospital",
    "compare --outside": "compare --outside",
    "report": "report paper",
    "export": "export model",
    "adapt": "adapt clinic",
    "promote, against a holder": "promote best --force",
    "rollback": "rollback",
    "measure, with masks and overlays": "measure photos --masks masks --overlays overlays",
}
FUNCTIONS: dict[str, Callable[[], object]] = {
    "audit": lambda: glaucolab.audit("photos"),
    "run, with nothing to do": lambda: glaucolab.run(*RUN.split(), "optimizer=grid"),
    "compare": lambda: glaucolab.compare(),
    "compare, then predictions": lambda: glaucolab.predictions(glaucolab.compare().run_id[0]),
    "write_report": lambda: glaucolab.write_report("paper"),
    "promote, two runs in turn": lambda: [
        glaucolab.promote(run_id, force=True) for run_id in glaucolab.compare().run_id[:2]
    ],
    "rollback": lambda: glaucolab.rollback(),
    "predict": lambda: glaucolab.predict("photos"),
    "measure": lambda: glaucolab.measure("photos"),
    "agreement": lambda: glaucolab.agreement("photos", "data.masks=masks", "data.on_error=skip"),
    "evaluate": lambda: glaucolab.evaluate("hospital"),
    "export": lambda: glaucolab.export(mkdtemp(dir=".")),
    "adapt": lambda: glaucolab.adapt("clinic"),
}


class Study(Workplace):
    """Whole photographs to train on, and as many from each of two other places."""

    def __init__(self, folder: Path, images: int, runs: int, size: int) -> None:
        super().__init__(folder)
        self.runs, self.title = runs, f"{images} images, {runs} runs"
        for seed, name in enumerate(("photos", "hospital", "clinic")):
            write_demo(folder / name, images, seed, size, whole=True)
        self.files = find_images(folder / "photos")

    def command(self, line: str) -> Timed:
        return self.glaucolab(*line.format(runs=self.runs).split())

    def ui(self) -> Timed:
        with self.serving(*GLAUCOLAB, "ui", "--port", port := free_port(), port=port) as start:
            return start

    def serve(self) -> Timed:
        with self.serving(*GLAUCOLAB, "serve", "--port", port := free_port(), port=port):
            _ask(port, self.files[:1])
            return timed(lambda: _ask(port, self.files))

    def call(self, function: Callable[[], object]) -> Timed:
        with chdir(self.folder), patch.dict(os.environ, self.environment):
            return timed(function)


def report(
    scratch: Path,
    images: tuple[int, int] = (150, 30),
    runs: tuple[int, int] = (30, 2),
    size: int = 1600,
) -> None:
    large, small = studies = [
        Study(scratch / name, *counts, size)
        for name, *counts in zip(("large", "small"), images, runs, strict=True)
    ]
    heading("Commands", large.title, small.title)
    for work, line in COMMANDS.items():
        row(work, large.command(line), small.command(line))
    row("ui, until it answers", large.ui(), small.ui())
    row("serve, requests only", large.serve(), small.serve())

    heading("Python functions, imported and with a full cache", large.title, small.title)
    logging.getLogger("glaucolab").setLevel(logging.ERROR)
    for function in FUNCTIONS.values():
        small.call(function)
    for work, function in FUNCTIONS.items():
        row(work, *(study.call(function) for study in studies))

    heading("Against a floor", "glaucolab", "floor")
    with one_thread_each():
        decoding = timed(lambda: parallel_map(lambda file: cv2.imread(file).shape, large.files))
    for command in "predict", "measure":
        whole, one = (large.glaucolab(command, what) for what in ("photos", large.files[0]))
        row(
            f"{command}, start-up aside; OpenCV's decoding",
            Timed(whole.seconds - one.seconds),
            decoding,
        )
    importing = large.time(sys.executable, "-c", "import mlflow")
    for line in "--help", "run --help":
        row(f"{line}; importing MLflow", large.command(line), importing)


def _ask(port: int, files: list[Path]) -> None:
    url, headers = f"http://127.0.0.1:{port}/invocations", {"Content-Type": "application/json"}
    for part in batches(files, REQUEST_IMAGES):
        records = [{"image": base64.b64encode(file.read_bytes()).decode()} for file in part]
        body = json.dumps({"dataframe_records": records}).encode()
        urllib.request.urlopen(urllib.request.Request(url, body, headers)).read()
