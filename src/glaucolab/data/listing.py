"""The files of one or more data folders, each with its name, label and mask. None is opened yet."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from os.path import normpath
from pathlib import Path

from glaucolab._core.errors import UserError
from glaucolab._core.words import counted, quoted
from glaucolab.data.dataset import FOLDER
from glaucolab.data.images.files import find_images, printable
from glaucolab.data.images.masks import MaskFiles
from glaucolab.data.labels.corrections import is_corrected
from glaucolab.data.labels.facts import Fact, FactTable
from glaucolab.data.labels.folders import Folder
from glaucolab.data.labels.splits import is_numbered_afresh, split_part
from glaucolab.data.masks import pair_masks, unmistakable_masks, unshared
from glaucolab.data.source import DataSource, listed


@dataclass
class Entry:
    name: str
    path: Path
    label: int | None
    masks: MaskFiles | None  # those that fit it; None if it needs none
    folder: str  # the name of the data folder that holds it


@dataclass
class Listing:
    """The folders under `data.path`, or those under `data.test_path`."""

    folders: dict[str, Folder] = field(default_factory=dict)  # by their distinct names
    entries: list[Entry] = field(default_factory=list)  # sorted by name

    @property
    def name(self) -> str:
        return "+".join(self.folders)

    def image_name(self, folder: str, path: Path) -> str:
        """With several folders, an image's name starts with its folder's."""
        prefix = f"{folder}/" if len(self.folders) > 1 else ""
        return printable(prefix + self.folders[folder].table.name(path))

    def excluded(self) -> dict[str, str]:
        """The reason for each image that is left out, by its name."""
        return {
            self.image_name(name, path): reason
            for name, folder in self.folders.items()
            for path, reason in folder.table.excluded.items()
        }

    def notes(self) -> list[str]:
        """The account of how each folder was read."""
        return [
            printable(f"{name}: {note}" if len(self.folders) > 1 else note)
            for name, folder in self.folders.items()
            for note in dict.fromkeys(folder.table.notes)
        ]


def list_images(
    source: DataSource, is_photograph: Callable[[Path], bool], needs_labels: bool
) -> tuple[Listing, Listing]:
    """The training folders and the test folders. One that lies inside another is no part of it."""
    keys = {"labels": _places(source.path), "test_labels": _places(source.test_path)}
    sheets = {
        key: _sheets_for(keys[key], listed(getattr(source, key)), f"data.{key}") for key in keys
    }
    everywhere = [place for places in keys.values() for place in places]
    found = {p: _files(p, source, [q for q in everywhere if p in q.parents]) for p in everywhere}
    scopes = _scopes({place: files for place, (files, _, _) in found.items()})
    masks = {path: fitting for _, pairs, _ in found.values() for path, fitting in pairs.items()}
    training, test = listings = Listing(), Listing()
    for listing, (key, places) in zip(listings, keys.items(), strict=True):
        for place, name, given in zip(places, _distinct_names(places), sheets[key], strict=True):
            files, _, notes = found[place]
            table = FactTable(place, files, notes=list(notes))
            folder = Folder(table, source, given, f"data.{key}", scopes[place], is_photograph)
            listing.folders[name] = folder
    _check_keys([*training.folders.values(), *test.folders.values()], source)
    for listing in listings:
        for name, folder in listing.folders.items():
            listing.entries += [
                Entry(listing.image_name(name, path), path, label, masks.get(path), name)
                for path, label in folder.labels(needs_labels).items()
            ]
        listing.entries.sort(key=lambda entry: entry.name)
    _settle_masks(training, test)
    return training, test


def _places(paths: object) -> list[Path]:
    places = [Path(normpath(Path(path).expanduser().absolute())) for path in listed(paths)]
    for place in places:
        if sum(place.is_relative_to(other) for other in places) > 1:
            raise UserError(f"{place} is listed twice, or lies in another listed folder. Drop one.")
    return places


def _sheets_for(places: list[Path], sheets: list[str], key: str) -> list[list[str]]:
    """One folder may have several sheets. Several have one each, or share one. "" means its own."""
    if len(places) > 1 and len(sheets) == len(places):
        return [[sheet] if sheet else [] for sheet in sheets]
    if len(places) > 1 and len(sheets) > 1:
        raise UserError(f"{key} needs one sheet, or one for each folder (null for its own).")
    return [list(filter(None, sheets))] * len(places)


def _files(
    place: Path, source: DataSource, without: list[Path]
) -> tuple[list[Path], dict[Path, MaskFiles], list[str]]:
    """A folder's images, the masks that fit each if masks are asked for, and notes on them."""
    files = find_images(place, listed(source.include))
    files = [path for path in files if not any(map(path.is_relative_to, without))]
    masks = unmistakable_masks(place, files)
    files = [path for path in files if path not in masks]
    pairs = pair_masks(files, str(source.masks), source.cup_masks) if source.masks else {}
    if not (files := list(pairs) if source.masks else files):
        picked = f" that match data.include={source.include}" if source.include else ""
        raise UserError(f"{place} holds no images{picked}. Check the path.")
    unused = f"{counted(len(masks), 'mask')} found and not used. To use masks, set data.masks."
    return files, pairs, [unused] if masks and not source.masks else []


def _scopes(files: dict[Path, list[Path]]) -> dict[Path, str]:
    """For each folder, the one within which its patients' numbers count.

    A folder inside another is part of its data set, and so are train/ and test/ side by side.
    """
    parts = defaultdict(list)
    for place in files:
        outermost = min(other for other in files if place.is_relative_to(other))
        parts[outermost.parent if split_part(outermost.name) else outermost].append(place)
    scopes: dict[Path, str] = {}
    for whole, places in parts.items():
        are_apart = is_numbered_afresh([files[place] for place in places])
        scopes |= {place: str((place if are_apart else whole).resolve()) for place in places}
    return scopes


def _check_keys(folders: list[Folder], source: DataSource) -> None:
    """A column or a pattern is used wherever it fits, and it must fit somewhere."""
    if source.pattern and not any(folder.patterned for folder in folders):
        table = folders[0].table
        raise UserError(
            f"data.pattern={source.pattern} matches no image, such as "
            f"{table.name(table.files[0])}. It must match the end of the path, extension included."
        )
    sheets = [sheet for folder in folders for sheet in folder.sheets]
    facts = {claim.fact for folder in folders for claim in folder.table.claims if claim.values}
    built_in = [FOLDER, "eye", *(["split"] if Fact.SPLIT in facts else [])]
    for key in ("image_column", "label_column", "patient_column", "subgroups", "split_column"):
        if key == "patient_column" and not source.guesses_patients:
            continue
        if key in ("image_column", "label_column") and any(map(is_corrected, sheets)):
            continue  # They were for the sheet whose place it takes.
        others = built_in if key in ("subgroups", "split_column") else []
        for heading in listed(getattr(source, key)):
            is_known = heading in others or (others and heading in facts)
            if not is_known and all(sheet.find(heading) is None for sheet in sheets):
                choices = dict.fromkeys([h for sheet in sheets for h in sheet.headings] + others)
                way_out = f"The columns are {quoted(choices)}."
                raise UserError(
                    f'data.{key}: there is no column "{heading}". '
                    f"{way_out if sheets else 'Give a sheet with data.labels.'}"
                )


def _settle_masks(training: Listing, test: Listing) -> None:
    """No image borrows the mask of a namesake, and an outside test image may have none."""
    taken: set[Path] = set()
    for listing in (training, test):
        fitting = [entry.masks or MaskFiles([]) for entry in listing.entries]
        for entry, own in zip(listing.entries, unshared(fitting, taken), strict=True):
            if entry.masks and (own.discs or listing is training):
                entry.masks = own
            else:
                entry.masks = None
        taken = {mask for files in fitting for mask in files}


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
