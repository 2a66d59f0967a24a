"""One data folder: its images, and where their labels come from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os.path import normpath
from pathlib import Path

from glaucolab.data.files import find_images, is_clutter
from glaucolab.data.folder_labels import label_by_layout
from glaucolab.data.labelling import Facts, Labelling
from glaucolab.data.masks import pair_masks, unmistakable_masks
from glaucolab.data.sheet_labels import label_by_sheet
from glaucolab.data.sheets import SHEET_SUFFIXES, Sheet, read_sheet
from glaucolab.data.source import DataSource, listed
from glaucolab.data.splits import SPLIT, held_out_parts, pooled_split, split_folder
from glaucolab.data.words import Vocabulary, counted, quoted, some
from glaucolab.errors import UserError


@dataclass(frozen=True)
class Folder:
    path: Path
    name: str  # distinct among the folders of one data set
    sheet: Sheet | None
    sheet_key: str  # data.labels or data.test_labels
    sheet_was_given: bool


def open_folders(paths: list[str], sheets: list[str], sheet_key: str) -> list[Folder]:
    """The folders with their sheets. `sheets` has one for all or one each; "" means its own."""
    if len(sheets) not in (0, 1, len(paths)):
        raise UserError(f"{sheet_key} needs one sheet, or one for each folder (null for its own).")
    given = sheets if len(sheets) == len(paths) else (sheets or [""]) * len(paths)
    places = [Path(normpath(Path(path).expanduser().absolute())) for path in paths]
    for place in places:
        if sum(place.is_relative_to(other) for other in places) > 1:
            raise UserError(f"{place} is listed twice, or lies in another listed folder. Drop one.")
    folders = []
    for place, name, sheet in zip(places, _distinct_names(places), given, strict=True):
        own = [Path(sheet).expanduser()] if sheet else _sheets_in(place)
        if len(own) > 1:
            names = some(path.name for path in own)
            raise UserError(f"{place} has several sheets: {names}. Choose one with {sheet_key}.")
        found = read_sheet(own[0]) if own else None
        folders.append(Folder(place, name, found, sheet_key, bool(sheet)))
    return folders


def label_folder(
    folder: Folder, source: DataSource, without: Sequence[Path]
) -> tuple[Labelling, dict[Path, list[Path]]]:
    """Label a folder's images, but none inside `without`. Also gives the masks that fit each."""
    files = find_images(folder.path, listed(source.include))
    files = [path for path in files if not any(map(path.is_relative_to, without))]
    masks = unmistakable_masks(folder.path, files)
    files = [path for path in files if path not in masks]
    pairs = pair_masks(str(source.masks), files) if source.masks else {path: [] for path in files}
    if not pairs:
        picked = f" that match data.include={source.include}" if source.include else ""
        raise UserError(f"{folder.path} holds no images{picked}. Check the path.")
    labelling = _label(folder, list(pairs), source)
    if masks and not source.masks:
        found = counted(len(masks), "mask")
        labelling.notes.append(f"{found} found and not used. To use masks, set data.masks.")
    _add_folder_split(labelling, folder.path, source)
    return labelling, pairs


def _label(folder: Folder, files: list[Path], source: DataSource) -> Labelling:
    """By the sheet if it has labels, else by the layout, with whatever else the sheet gives."""
    sheet = folder.sheet
    rows = label_by_sheet(sheet, folder.path, files, source) if sheet else Labelling()
    all_disagree = rows.excluded and not rows.facts
    if all_disagree or any(facts.meaning for facts in rows.facts.values()):
        return rows
    layout = Labelling()
    if not folder.sheet_was_given:
        layout = label_by_layout(folder.path, files, Vocabulary(source))
    if not layout.facts:
        raise _no_labels(folder, files, names_files=bool(rows.facts))
    if sheet and not rows.facts:
        rows.notes = [f"{sheet.path.name} names none of these images and is not used."]
    facts = {
        path: replace(rows.facts.get(path, Facts(None)), meaning=found.meaning)
        for path, found in layout.facts.items()
        if path not in rows.excluded
    }
    return Labelling(facts, rows.excluded | layout.excluded, layout.notes + rows.notes)


def _no_labels(folder: Folder, files: list[Path], names_files: bool) -> UserError:
    if sheet := folder.sheet:
        headings = quoted(sheet.headings)
        if names_files:
            return UserError(
                f"{sheet.path.name} has no column that plainly holds the labels. "
                f"Choose one of {headings} with data.label_column."
            )
        return UserError(
            f"{sheet.path.name} names none of the images in {folder.path}, such as "
            f"{files[0].name}. Check {folder.sheet_key} and data.image_column; "
            f"its columns are {headings}."
        )
    nearby = _sheets_in(folder.path.parent)
    example = f"={nearby[0]}" if len(nearby) == 1 else ""
    return UserError(
        f"{folder.path} has no label sheet and no class folders such as glaucoma/ and normal/. "
        f"Give a sheet with {folder.sheet_key}{example}, or name the folders with data.positive "
        "and data.negative."
    )


def _add_folder_split(labelling: Labelling, folder: Path, source: DataSource) -> None:
    parts = {path: split_folder(path.relative_to(folder).parts[:-1]) for path in labelling.facts}
    for path, facts in labelling.facts.items():
        if part := parts[path]:
            labelling.facts[path] = replace(facts, columns={SPLIT: part, **facts.columns})
    tests = held_out_parts(filter(None, parts.values()))
    if tests and not source.split_column and not source.test_path:
        labelling.notes.append(pooled_split("The folders' split", SPLIT, tests))


def _sheets_in(folder: Path) -> list[Path]:
    found = (path for path in folder.glob("*") if path.suffix.lower() in SHEET_SUFFIXES)
    return sorted(path for path in found if not is_clutter(path.name))


def _distinct_names(places: list[Path]) -> list[str]:
    """Each folder's name, with as many of its parents as it takes to tell it from the others."""

    def name(place: Path) -> str:
        others = [other for other in places if other != place]
        # A folder called Images says less than the one above it.
        depth = 2 if place.name.lower() == "images" else 1
        while any(other.parts[-depth:] == place.parts[-depth:] for other in others):
            depth += 1
        return "/".join(place.parts[1:][-depth:])

    return [name(place) for place in places]
