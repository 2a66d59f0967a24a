"""Measuring files and folders: one row for each image. It needs no labels, model or store."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from glaucolab._core.cache import content_digest
from glaucolab._core.errors import UserError
from glaucolab._core.parallel import batches, cores, one_thread_each, parallel_map
from glaucolab._core.source import code_digest
from glaucolab.data.images import decode_image
from glaucolab.data.images.limits import UnreadableImage, read_file
from glaucolab.data.images.masks import MaskFiles
from glaucolab.data.masks import is_beside_image, pair_masks, unshared
from glaucolab.imaging.anatomy.measurements import Measurements, measure_outline
from glaucolab.imaging.anatomy.outlines import Outline
from glaucolab.imaging.examination import DOUBTFUL, NOT_FUNDUS, PROBLEMS, examine
from glaucolab.model.storage.runtime.answers import OK, UNREADABLE
from glaucolab.report.overlay import overlay
from glaucolab.workflows import image_rows, resuming
from glaucolab.workflows.output import Output, table_of
from glaucolab.workflows.pictures import PictureFolder

# Each column of numbers, and its decimals.
NUMBERS = {"quality": 3} | {
    field.name: 1 if field.name.startswith("disc_") else 3 for field in fields(Measurements)
}
HEADINGS = ("image", "status", "eye", *NUMBERS)
NO_CUP = "no cup in the mask"

Row = dict[str, Any]


@dataclass(frozen=True)
class Request:
    """What to measure, and where its pictures go. The names are the command's."""

    paths: Sequence[Path]
    masks: Path | None = None
    overlays: Path | None = None
    expert_masks: str | None = None
    expert_cups: str | None = None


@dataclass(frozen=True)
class _Image:
    name: str
    path: Path
    expert: MaskFiles | None
    pictures: Mapping[PictureFolder, Path]


def measure(request: Request, out: Path | None = None) -> None:
    """Write a CSV row for each image as it is measured, to `out` or else to standard output.

    Raises `UserError` at the end if any image could not be read.
    """
    output = Output(out, table_of(HEADINGS, _is_unedited))
    statuses = image_rows.stream_rows(_parts(_plan(request)), output)
    image_rows.report_flags(statuses)
    image_rows.require_readable(statuses)


def measurements(request: Request) -> pd.DataFrame:
    """The same rows, as one table."""
    table = pd.concat(_parts(_plan(request)), ignore_index=True)
    image_rows.report_flags(Counter(table["status"]))
    return table


def _parts(images: Sequence[_Image]) -> Iterator[pd.DataFrame]:
    parts = batches(images, image_rows.IMAGES_PER_CORE * cores())
    # A row can be kept only if the photograph's bytes decide it, and no picture goes with it.
    is_kept = len(images) >= resuming.LONG and not any(i.expert or i.pictures for i in images)
    with (
        resuming.kept_until_done("measured", code_digest(__name__))
        if is_kept
        else nullcontext(resuming.afresh)
    ) as recall:
        tables = map(partial(_table, recall), parts)
        yield from image_rows.with_progress(tables, "Measuring", len(images))


def _plan(request: Request) -> list[_Image]:
    """Everything that can be refused is refused here, before any work."""
    folders = _picture_folders(request)
    files = image_rows.images_at(request.paths)
    files = [file for file in files if not any(folder.holds(file) for folder in folders)]
    if not files:
        raise UserError("These paths hold only this command's own pictures. Give the photographs.")
    experts = _expert_masks(request, files)
    files = [file for file in files if file in experts or not experts]
    places = {folder: folder.places(files) for folder in folders}
    names = image_rows.image_names(files, request.paths)
    return [
        _Image(name, file, experts.get(file), {folder: places[folder][i] for folder in folders})
        for i, (name, file) in enumerate(zip(names, files, strict=True))
    ]


def _picture_folders(request: Request) -> list[PictureFolder]:
    masks, overlays = request.masks, request.overlays
    if overlays and masks and overlays.resolve() == masks.resolve():
        raise UserError(f"Masks and overlays have the same names, and cannot share {masks}.")
    for path in request.paths:
        if overlays and overlays.resolve().is_relative_to(path.resolve()):
            raise UserError(
                f"{overlays} lies within {path}, where other commands would take the overlays for "
                "photographs. Name a folder outside it."
            )
    wanted = {"mask": masks, "overlay": overlays}
    return [PictureFolder(path, kind) for kind, path in wanted.items() if path]


def _expert_masks(request: Request, files: Sequence[Path]) -> dict[Path, MaskFiles]:
    if not request.expert_masks:
        if request.expert_cups:
            raise UserError("--expert-cups needs --expert-masks, which marks the discs.")
        return {}
    discs, cups = _anchored(request.expert_masks), _anchored(request.expert_cups or "")
    whole_paths = {file: Path(os.path.normpath(file.absolute())) for file in files}
    keys = "--expert-masks", "--expert-cups"
    fitting = pair_masks(list(whole_paths.values()), discs, cups, keys)
    own = dict(zip(fitting, unshared(list(fitting.values())), strict=True))
    if not any(found.discs for found in own.values()):
        raise UserError(
            f"--expert-masks: {request.expert_masks} gives no image a mask of its own. "
            "Give the folder that holds the masks, or a pattern such as {stem}_mask.png."
        )
    return {file: own[path] for file, path in whole_paths.items() if path in own}


def _anchored(place: str) -> str:
    return (
        place if not place or is_beside_image(place) else str(Path(place).expanduser().absolute())
    )


def _table(recall: resuming.Recall, images: Sequence[_Image]) -> pd.DataFrame:
    with one_thread_each():
        table = pd.DataFrame(parallel_map(partial(_row, recall), images), columns=list(HEADINGS))
    return table.astype({"eye": "str"} | dict.fromkeys(NUMBERS, float)).round(NUMBERS)


def _row(recall: resuming.Recall, image: _Image) -> Row:
    try:
        content = read_file(image.path)
        row: Row = recall(content_digest(content), partial(_measure_and_draw, image, content))
    except UnreadableImage as error:
        row = {"status": f"{UNREADABLE}: {error}"}
        for folder, place in image.pictures.items():
            folder.put(place, None)
    return {"image": image.name} | row


def _measure_and_draw(image: _Image, content: bytes) -> Row:
    rgb = decode_image(content)
    row, outline = _read_eye(rgb, image.expert)
    for folder, place in image.pictures.items():
        folder.put(place, _picture(folder.kind, rgb, outline, row) if outline else None)
    return row


def _read_eye(rgb: np.ndarray, expert: MaskFiles | None) -> tuple[Row, Outline | None]:
    """An expert's outline is measured even where we could not have drawn one ourselves."""
    seen = examine(rgb)
    row: Row = {"status": seen.problem or OK, "eye": seen.eye, "quality": seen.quality}
    if expert and seen.problem != NOT_FUNDUS:
        drawing = expert.read(*rgb.shape[1::-1])
        outline = drawing.outline()
        numbers = asdict(measure_outline(outline, seen.eye))
        if drawing.cup is None:
            of_disc = {name: value for name, value in numbers.items() if name.startswith("disc_")}
            return row | of_disc | {"status": NO_CUP}, outline
        return row | numbers, outline
    if seen.problem or not (found := seen.outline):
        return row, None
    status = DOUBTFUL if found.is_doubtful else OK
    return row | asdict(measure_outline(found, seen.eye)) | {"status": status}, found


def _picture(kind: str, rgb: np.ndarray, outline: Outline, row: Row) -> np.ndarray:
    if kind == "mask":
        return outline.mask(rgb.shape)
    facts = [
        f"Vertical ratio {row['vertical_cdr']:.2f}" if "vertical_cdr" in row else None,
        f"{row['eye']} eye" if row["eye"] else None,
        row["status"] if row["status"] != OK else None,
    ]
    return overlay(rgb, outline, ", ".join(filter(None, facts)))


def _is_unedited(row: Mapping[str, str]) -> bool:
    """Whether this command could have written the row. One with a remark in it is kept."""
    status = row["status"]
    return (
        (status in (OK, DOUBTFUL, NO_CUP, *PROBLEMS) or status.startswith(UNREADABLE))
        and row["eye"] in ("left", "right", "")
        and all(re.fullmatch(r"(-?\d+\.\d+)?", row[name]) for name in NUMBERS)
    )
