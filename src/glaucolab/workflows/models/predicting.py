"""Scoring files and folders: one row for each image, none dropped."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

import pandas as pd

from glaucolab._core.cache import content_digest, digest
from glaucolab._core.errors import UserError
from glaucolab._core.parallel import cores
from glaucolab._core.source import code_digest
from glaucolab._core.words import counted, quoted
from glaucolab.data.covariates import Values
from glaucolab.data.images.limits import UnreadableImage, read_file
from glaucolab.imaging.examination import DOUBTFUL, PROBLEMS
from glaucolab.model.novelty import is_another_source
from glaucolab.model.storage.code import files_in
from glaucolab.model.storage.runtime import Model
from glaucolab.model.storage.runtime.answers import (
    ANSWERED,
    COLUMNS,
    DEMO,
    GREY,
    NO_ROW,
    UNREADABLE,
    withhold_unreliable,
)
from glaucolab.model.storage.runtime.manifest import ModelError
from glaucolab.workflows import image_rows, resuming
from glaucolab.workflows.models.finding import covariates_of, find_model
from glaucolab.workflows.output import ENOUGH, Output, table_of

# Programs read columns by their place, so those that came later follow the model's name.
FIRST_HEADINGS = ("image", *list(COLUMNS)[:7], "model")
HEADINGS = (*FIRST_HEADINGS, *list(COLUMNS)[7:])

BYTES_AT_ONCE = 200_000_000

Answer = Callable[[Sequence[bytes], Sequence[Values]], pd.DataFrame]

log = logging.getLogger(__name__)


def predict(
    paths: Sequence[Path], model_uri: str, out: Path | None = None, sheet: Path | None = None
) -> None:
    """Write a CSV row for each image as it is scored, to `out` or else to standard output.

    Raises `UserError` at the end if any image could not be read.
    """
    output = Output(out, _is_table_of_scores)
    statuses = image_rows.stream_rows(predictions(paths, model_uri, sheet), output)
    _report_flags(statuses)
    image_rows.require_readable(statuses)


def predictions(
    paths: Sequence[Path], model_uri: str, sheet: Path | None = None
) -> Iterator[pd.DataFrame]:
    """The rows for the images at these paths, with `HEADINGS`, a few at a time."""
    files = image_rows.images_at(paths)
    found = find_model(model_uri)
    names = iter(image_rows.image_names(files, paths))
    model = found.load()
    for part in _score_in_parts(model, files, _covariates(model, files, sheet)):
        named = part.assign(image=list(islice(names, len(part))), model=found.name)
        yield named.reindex(columns=HEADINGS).astype(COLUMNS)  # An older model has fewer columns.


def score_paths(paths: Sequence[Path], model_uri: str, sheet: Path | None = None) -> pd.DataFrame:
    """All of `predictions`, as one table."""
    return _joined(predictions(paths, model_uri, sheet))


def score_files(
    model: Model, files: Sequence[Path], covariates: Sequence[Values] = ()
) -> pd.DataFrame:
    """The model's row for each file. An image that gets no answer has no probability."""
    return _joined(_score_in_parts(model, files, covariates))


def _covariates(model: Model, files: Sequence[Path], sheet: Path | None) -> Sequence[Values | None]:
    if not (needed := covariates_of(model.manifest)):
        if sheet:
            log.info("The model takes no covariates from a sheet, so %s is not read.", sheet.name)
        return ()
    if not sheet:
        raise UserError(
            f"The model needs {quoted(covariate.name for covariate in needed)} for each image. "
            "Give a sheet with those columns and the images' names, with --sheet FILE."
        )
    from glaucolab.data.labels.clinical import read_covariates

    return read_covariates(sheet, files, needed)


def _joined(parts: Iterator[pd.DataFrame]) -> pd.DataFrame:
    table = pd.concat(parts, ignore_index=True)
    _report_flags(Counter(table["status"]))
    return table


def _is_table_of_scores(file: TextIO) -> bool:
    """Whether `predict` wrote it, in this release or in one that had fewer columns."""
    headings = FIRST_HEADINGS if file.readline(ENOUGH).strip().endswith(",model") else HEADINGS
    file.seek(0)
    return table_of(headings, _is_unedited)(file)


def _is_unedited(row: Mapping[str, str]) -> bool:
    """Whether a model could have given this row. One with a remark or a corrected call is kept."""
    status = row["status"]
    known = (*ANSWERED, *PROBLEMS, DOUBTFUL, GREY, NO_ROW)
    if status not in known and not status.startswith(UNREADABLE):
        return False
    try:
        is_call = row["probability"] and float(row["probability"]) >= float(row["threshold"])
    except ValueError:
        return False
    return row["prediction"] == (str(int(is_call)) if row["probability"] else "")


def _score_in_parts(
    model: Model, files: Sequence[Path], covariates: Sequence[Values | None] = ()
) -> Iterator[pd.DataFrame]:
    waiting = iter(covariates)
    empty = dict.fromkeys(covariate["name"] for covariate in model.manifest.covariates)

    def score(answer: Answer, contents: list[bytes | UnreadableImage]) -> pd.DataFrame:
        images = [b"" if isinstance(item, UnreadableImage) else item for item in contents]
        cells = list(islice(waiting, len(contents)))
        try:
            part = answer(images, [given or empty for given in cells])
        except ModelError as error:
            raise UserError(str(error)) from error
        if rowless := [row for row, given in enumerate(cells) if given is None]:
            part.loc[rowless, "status"] = NO_ROW
            part = withhold_unreliable(part, model.manifest.answered)
        for row, item in enumerate(contents):
            if isinstance(item, UnreadableImage):
                part.loc[row, "status"] = f"{UNREADABLE}: {item}"
        return part

    flags: list[int] = []
    with _resumable(model, len(files)) as answer:
        parts = (score(answer, contents) for contents in _read_in_parts(files))
        for part in image_rows.with_progress(parts, "Scoring", len(files)):
            if "unfamiliar" in part and not model.is_demo:
                flags += part.dropna(subset="probability")["unfamiliar"].tolist()
            yield part
    if is_another_source(sum(flags), len(flags)):
        _warn_of_another_source(model, sum(flags), len(flags))


@contextmanager
def _resumable(model: Model, images: int) -> Iterator[Answer]:
    """`model.answer` for so many images. What it gave in a job that was stopped is not done again.

    Answers are found by the files' bytes, so a file that has changed since is scored anew.
    """
    if images < resuming.LONG:
        yield lambda files, covariates: model.answer(files, covariates=covariates)
        return
    manifest = model.manifest
    # A manifest names a model's own code, but neither the ready model's nor the libraries here.
    installed = code_digest(f"glaucolab.model.{'ready' if manifest.is_ready_model else 'trained'}")
    # Nor does one of format 1 name its parts, so the model is known by all of its files.
    stored = list(map(content_digest, files_in(manifest.folder).values()))
    with resuming.kept_until_done("answers", stored, model.is_demo, installed) as recall:

        def answer(files: Sequence[bytes], covariates: Sequence[Values]) -> pd.DataFrame:
            key = digest(list(map(content_digest, files)), covariates)
            rows = recall(key, lambda: model.answer(files, covariates=covariates).to_dict("list"))
            return pd.DataFrame(rows, dtype=object).astype(manifest.outputs)

        yield answer


def _warn_of_another_source(model: Model, unfamiliar: int, answered: int) -> None:
    how = "as those from another camera do"
    if model.manifest.is_ready_model:  # It is meant for other cameras, and allows for them.
        how = "more so than its training sets differ from one another"
    log.warning(
        "%s of the %s that were answered look unlike the model's training images, %s. Its "
        "threshold and its measured accuracy may not hold here. Label about thirty of them, and "
        "fit the model to them with `glaucolab adapt`.",
        f"{unfamiliar:,}",
        counted(answered, "image"),
        how,
    )


def _report_flags(statuses: Counter[str]) -> None:
    image_rows.report_flags(statuses)
    if unanswered := sum(count for status, count in statuses.items() if status not in ANSWERED):
        log.info("No answer is given for %s.", counted(unanswered, "image"))
    if statuses[DEMO]:
        log.info(
            "The model is a demo, trained on generated images: its answers say nothing about real "
            "eyes. Train one on your own with `glaucolab run data.path=FOLDER`."
        )


def _read_in_parts(files: Sequence[Path]) -> Iterator[list[bytes | UnreadableImage]]:
    part: list[bytes | UnreadableImage] = []
    size, most = 0, image_rows.IMAGES_PER_CORE * cores()
    for number, file in enumerate(files, start=1):
        try:
            part.append(content := read_file(file))
            size += len(content)
        except UnreadableImage as error:
            part.append(error)
        if size > BYTES_AT_ONCE or len(part) == most or number == len(files):
            yield part
            part, size = [], 0
