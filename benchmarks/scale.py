"""Large sets of generated photographs, and two thousand runs.

`make bench` runs all of it. For one row, another size, or images that are kept for the next time:

    python -m benchmarks.scale audit best --images 100000 --pixels 256 --keep FOLDER
"""

import argparse
import os
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from sklearn.datasets import make_classification

from benchmarks.eyes import photographs
from benchmarks.timing import Timed, Workplace, heading, row, timed
from glaucolab._core.parallel import one_thread_each
from glaucolab._core.ranking import auc
from glaucolab.classifiers import Committee, RbfSvm
from glaucolab.classifiers.centres import CENTRES
from glaucolab.report.csv_text import to_csv
from glaucolab.tracking.runs.artifacts import read_text
from glaucolab.tracking.runs.queries import latest_run
from glaucolab.tracking.runs.recording import record_run
from glaucolab.tracking.schema import Artifact, Kind
from glaucolab.workflows.compare import read_predictions

IMAGES, PIXELS = 6400, 512
RUNS = (2000, 200)
COMMANDS = {
    "audit": ("audit", "{}"),
    "best": ("run", "experiment=best", "data.path={}"),
    "predict": ("predict", "{}", "--model", "builtin", "--out", "scores.csv"),
}
ROWS = (*COMMANDS, "centres", "compare")


def report(
    scratch: Path,
    rows: Sequence[str] = ROWS,
    images: int = IMAGES,
    pixels: int = PIXELS,
    keep: Path | None = None,
) -> None:
    for name in rows:
        if name == "compare":
            _many_runs(Workplace(scratch / name), photographs(scratch, 700, 256))
        elif name == "centres":
            _centres()
        else:
            _command(name, scratch, keep or scratch, images, pixels)


def _command(name: str, scratch: Path, home: Path, images: int, pixels: int) -> None:
    """It starts with an empty store and an empty cache."""
    folders = [photographs(home, count, pixels) for count in (images, images // 10)]
    places = [Workplace(scratch / f"{name}-{folder.name}") for folder in folders]
    (large, large_cpu), (small, small_cpu) = (
        _with_processor_time(place, [word.format(folder) for word in COMMANDS[name]])
        for place, folder in zip(places, folders, strict=True)
    )
    heading(f"{name}, on photographs of {pixels} pixels", f"{images} images", "against")
    row("A tenth of the images", large, small)
    row("The same, in processor time", large_cpu, small_cpu)
    row("Decoding them on one core", large, _decoding(folders[0]))
    sizes = [file.stat().st_size for file in places[0].folder.glob("cache/arrays/*/*")]
    print(f"The cache holds {sum(sizes) / 1e6:.0f} MB in {len(sizes)} files.", flush=True)


def _with_processor_time(place: Workplace, command: Sequence[str]) -> tuple[Timed, Timed]:
    before, took, after = os.times(), place.glaucolab(*command), os.times()
    user = after.children_user - before.children_user
    return took, Timed(user + after.children_system - before.children_system)


@one_thread_each()
def _centres() -> None:
    """What approximating a kernel costs in AUC, on classes that no straight line parts."""
    X, y = make_classification(
        110_000, 50, n_informative=15, n_clusters_per_class=8, flip_y=0.05, random_state=0
    )
    print("\nAUC on 10,000 new rows of 50 generated features")
    for kind in RbfSvm, Committee:
        for rows, centres in (10_000, None), (10_000, CENTRES), (100_000, CENTRES):
            model = kind(centres=centres)
            took = timed(partial(model.fit, X[:rows], y[:rows]))
            score = auc(y[100_000:], model.decision_function(X[100_000:]))
            print(f"{model!r:<28}{rows:>8,} rows{score:>8.3f}{took!s:>10}", flush=True)


@one_thread_each()
def _decoding(folder: Path) -> Timed:
    files = list(map(str, folder.glob("*/*.jpg")))
    return timed(lambda: [cv2.imread(file).shape for file in files])


def _many_runs(place: Workplace, folder: Path) -> None:
    place.glaucolab("run", "descriptor=zones", "classifier=logistic", f"data.path={folder}")
    heading("Ten times the runs", *(f"{count} runs" for count in RUNS))
    times = []
    for more in np.diff([1, *sorted(RUNS)]):
        _add_runs(place, more)
        times.append(place.glaucolab("compare"))
    row("compare", *reversed(times))


def _add_runs(place: Workplace, count: int) -> None:
    """Copies of the latest run, each with its probabilities disturbed."""
    with patch.dict(os.environ, place.environment):
        model, random = latest_run(), np.random.default_rng(count)
        table, data = read_predictions(model), read_text(model, Artifact.DATA)
        for _ in range(count):
            noisy = table.assign(
                probability=table["probability"] * random.uniform(0.5, 1, len(table))
            )
            with record_run(model.experiment_id, model.name, Kind.CONFIGURATION, model.tags) as run:
                run.log_params(model.params)
                run.log_files({Artifact.PREDICTIONS: to_csv(noisy), Artifact.DATA: data})
                run.log_metrics(model.metrics)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Run nothing else on the machine meanwhile.")
    parser.add_argument("rows", nargs="+", choices=ROWS)
    parser.add_argument("--images", type=int, default=IMAGES, help="in the larger set")
    parser.add_argument("--pixels", type=int, default=PIXELS, help="along a photograph's side")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the images")
    with tempfile.TemporaryDirectory() as scratch:
        report(Path(scratch), **vars(parser.parse_args()))
