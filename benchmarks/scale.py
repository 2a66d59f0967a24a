"""Large sets of generated photographs, and two thousand runs.

`make bench` runs all of it. For one row, another size, or images that are kept for the next time:

    python -m benchmarks.scale audit best --images 100000 --keep FOLDER
"""

import argparse
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

from benchmarks.timing import Timed, Workplace, heading, row, timed
from glaucolab._core.parallel import one_thread_each, parallel_map
from glaucolab.data.demo import demo_eye
from glaucolab.report.csv_text import to_csv
from glaucolab.tracking.runs.artifacts import read_text
from glaucolab.tracking.runs.queries import latest_run
from glaucolab.tracking.runs.recording import record_run
from glaucolab.tracking.schema import Artifact, Kind
from glaucolab.workflows.compare import read_predictions
from glaucolab.workflows.process import own_messages

IMAGES, PIXELS = 6400, 512
RUNS = (2000, 200)
COMMANDS = {
    "audit": ("audit", "{}"),
    "best": ("run", "experiment=best", "data.path={}"),
    "predict": ("predict", "{}", "--model", "builtin", "--out", "scores.csv"),
}
ROWS = (*COMMANDS, "compare")


def report(
    scratch: Path,
    rows: Sequence[str] = ROWS,
    images: int = IMAGES,
    pixels: int = PIXELS,
    keep: Path | None = None,
) -> None:
    """Each command starts with an empty store and an empty cache."""
    for name in rows:
        if name == "compare":
            _many_runs(Workplace(scratch / name), photographs(scratch, 700, 256))
            continue
        large, small = (photographs(keep or scratch, n, pixels) for n in (images, images // 10))
        places = [Workplace(scratch / f"{name}-{folder.name}") for folder in (large, small)]
        times = [
            place.glaucolab(*(word.format(folder) for word in COMMANDS[name]))
            for place, folder in zip(places, (large, small), strict=True)
        ]
        heading(f"{name}, on photographs of {pixels} pixels", f"{images} images", "against")
        row("A tenth of the images", *times)
        row("Decoding them on one core", times[0], _decoding(large))
        sizes = [file.stat().st_size for file in places[0].folder.glob("cache/arrays/*/*")]
        print(f"The cache holds {sum(sizes) / 1e6:.0f} MB in {len(sizes)} files.", flush=True)


@one_thread_each()
def photographs(home: Path, count: int, pixels: int) -> Path:
    """Class folders of different eyes. Sets share their files, and none is drawn twice."""
    drawn, folder = home / f"drawn-{pixels}", home / f"{count}-of-{pixels}"
    for needed in drawn, folder / "normal", folder / "glaucoma":
        needed.mkdir(parents=True, exist_ok=True)

    def add(number: int) -> None:
        if not (file := drawn / f"{number:06}.jpg").exists():
            eye, draft = (
                demo_eye(number, bool(number % 2), pixels, True),
                file.with_stem(f".{number}"),
            )
            cv2.imwrite(str(draft), eye[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 92])
            draft.rename(file)
        if not (link := folder / ("normal", "glaucoma")[number % 2] / file.name).exists():
            link.hardlink_to(file)

    with own_messages():
        parallel_map(add, range(count), "Drawing eyes")
    return folder.absolute()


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
