"""The review's gallery with 10,000 images and with 100, and an eye's page against a prediction."""

import os
import re
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from unittest.mock import patch

from starlette.testclient import TestClient

from benchmarks.timing import GLAUCOLAB, Timed, Workplace, free_port, heading, row, timed
from glaucolab._core.parallel import one_thread_each
from glaucolab.data.images.files import find_images
from glaucolab.web.app import review_app
from glaucolab.workflows.models.finding import find_model
from glaucolab.workflows.review.opening import material_for
from glaucolab.workflows.review.session import Review

SIZES = (10_000, 100)
EACH_PATIENT = 4  # images
EYES = 12  # whose pages are timed
MODEL = "builtin"


@one_thread_each()
def report(scratch: Path, photographs: Path) -> None:
    place, files = Workplace(scratch / "review"), find_images(photographs)[: min(SIZES)]
    folders = [_linked(files, scratch / f"{size}-images", size) for size in SIZES]
    with patch.dict(os.environ, place.environment):
        reviews = [Review(material_for(str(folder), MODEL), "bench") for folder in folders]
        predict = find_model(MODEL).load().answer
    for review in reviews:
        review.fill(range(min(SIZES)))
        # The rest are the same files again, so they need not be scored to be sorted.
        scored = review.table.loc[review.table.index % min(SIZES)].reset_index(drop=True)
        review.table = scored.assign(**review.table[["name", "patient"]])
    browsers = [TestClient(review_app(review), "http://localhost") for review in reviews]

    heading("The review's gallery", *(f"{size} images" for size in SIZES))
    row("The command, until it serves", *(_starting(place, folder) for folder in folders))
    for work, address in {
        "The first page": "/",
        "Sorted by the worst error": "/?sort=error",
        "The mix for blind grading": "/?sort=mix",
    }.items():
        row(f"{work}, with its pictures", *(_typical(_load, [b] * 3, address) for b in browsers))
    row(
        "The first page, without them", *(_typical(TestClient.get, [b] * 15, "/") for b in browsers)
    )

    heading("An eye's page, with its pictures", "the page", "one prediction")
    eyes, load = reviews[0].eyes[:EYES], partial(_load, browsers[0])
    one = _typical(lambda eye: predict([eye.path.read_bytes()]), eyes)
    for work, query, count in (
        ("Blind", "sort=mix", EYES),
        ("With the answer", "answers=shown", EYES),
        ("With the evidence, on request", "answers=shown&evidence=1", 3),
    ):
        row(work, _typical(load, [f"/eyes/{eye.key}?{query}" for eye in eyes[:count]]), one)


def _linked(files: list[Path], folder: Path, count: int) -> Path:
    """A labelled folder of links to the same few files."""
    folder.mkdir()
    rows = ["Image,Label,Patient"]
    for number in range(count):
        file = files[number % len(files)]
        (link := folder / f"{number:05}{file.suffix}").symlink_to(file)
        rows.append(f"{link.name},{number % 2},{number // EACH_PATIENT}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


def _load(browser: TestClient, address: str) -> None:
    """As a browser does: the page, and each picture in it."""
    page = browser.get(address).raise_for_status().text
    for picture in re.findall(r'"(/eyes/\w+/\w+\.jpg)"', page):
        browser.get(picture).raise_for_status()


def _typical(work: Callable[..., object], cases: list, *arguments: object) -> Timed:
    return Timed(median(timed(partial(work, case, *arguments)).seconds for case in cases))


def _starting(place: Workplace, folder: Path) -> Timed:
    command = *GLAUCOLAB, "review", folder, "--model", MODEL, "--port", free_port()
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with place.start(*command, **streams, text=True) as process:
        try:
            return timed(lambda: next(line for line in process.stdout if line.startswith("http")))
        finally:
            process.terminate()
