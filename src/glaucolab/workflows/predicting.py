"""Scoring files and folders: one row for each image, none dropped."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from glaucolab.data.files import find_images, printable
from glaucolab.data.limits import UnreadableImage, read_file
from glaucolab.errors import UserError
from glaucolab.model.detector import FRAMES_AT_ONCE, OK, UNREADABLE
from glaucolab.model.glaucolab_loader import StoredModel
from glaucolab.workflows.locating import find_model

BYTES_AT_ONCE = 200_000_000

log = logging.getLogger(__name__)


def predict(paths: Sequence[Path], model_uri: str) -> pd.DataFrame:
    files = [file for path in paths for file in _images_at(path)]
    found = find_model(model_uri)
    table = score_files(found.load(), files).assign(model=found.name)
    # As in a run's predictions, one folder's images are named from that folder.
    base = paths[0] if len(paths) == 1 and paths[0].is_dir() else None
    names = [file.relative_to(base) if base else file for file in files]
    table.insert(0, "image", [printable(name.as_posix()) for name in names])
    return table


def score_files(model: StoredModel, files: Sequence[Path]) -> pd.DataFrame:
    parts = []
    with tqdm(desc="Scoring", total=len(files), leave=False, delay=1, disable=None) as progress:
        for contents in _read_in_parts(files):
            images = [b"" if isinstance(item, UnreadableImage) else item for item in contents]
            part = model.predict(pd.DataFrame({"image": images}))
            for row, item in enumerate(contents):
                if isinstance(item, UnreadableImage):
                    part.loc[row, "status"] = f"{UNREADABLE}: {item}"
            parts.append(part)
            progress.update(len(part))
    table = pd.concat(parts, ignore_index=True)
    flags = table["status"].str.partition(":")[0].value_counts().drop(OK, errors="ignore")
    if len(flags):
        counts = "; ".join(f"{count} {flag}" for flag, count in flags.items())
        log.info("Flagged, of %d images: %s.", len(table), counts)
    return table


def unreadable(table: pd.DataFrame) -> int:
    return int(table["status"].str.startswith(UNREADABLE).sum())


def _images_at(path: Path) -> list[Path]:
    if not path.exists():
        raise UserError(f"{path} does not exist. Give image files, or folders that hold them.")
    if images := find_images(path) if path.is_dir() else [path]:
        return images
    raise UserError(f"{path} holds no images. Give image files, or folders that hold them.")


def _read_in_parts(files: Sequence[Path]) -> Iterator[list[bytes | UnreadableImage]]:
    part: list[bytes | UnreadableImage] = []
    size = 0
    for number, file in enumerate(files, start=1):
        try:
            part.append(content := read_file(file))
            size += len(content)
        except UnreadableImage as error:
            part.append(error)
        if size > BYTES_AT_ONCE or len(part) == FRAMES_AT_ONCE or number == len(files):
            yield part
            part, size = [], 0
