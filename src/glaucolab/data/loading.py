"""From the `data.*` keys to data sets whose every image is known to be usable."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from glaucolab.data.dataset import Dataset, Sample
from glaucolab.data.folders import Folder, label_folder, open_folders
from glaucolab.data.inspection import Inspector
from glaucolab.data.labelling import Facts
from glaucolab.data.limits import UnreadableImage
from glaucolab.data.source import DataSource, listed
from glaucolab.data.splits import SPLIT, in_test_part
from glaucolab.data.summary import summarise
from glaucolab.data.words import Meaning, counted, some
from glaucolab.errors import UserError
from glaucolab.parallel import parallel_map

FOLDER = "folder"  # the column that says which of the data folders holds an image
UNKNOWN = "unknown"  # the value of a column that is empty, or that a folder lacks


@dataclass
class _Entry:
    """A labelled file that is yet to be opened."""

    name: str
    path: Path
    facts: Facts
    masks: list[Path] | None  # those that fit; None if it needs none


@dataclass
class _Listing:
    name: str
    entries: list[_Entry] = field(default_factory=list)
    excluded: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def load_data(source: DataSource) -> tuple[Dataset, Dataset | None]:
    """The training set and, if `source` names one, the outside test set."""
    source.check()
    folders = open_folders(listed(source.path), listed(source.labels), "data.labels")
    outside = open_folders(listed(source.test_path), listed(source.test_labels), "data.test_labels")
    _check_named_columns([*folders, *outside], source)
    training = _list(folders, source, others=outside)
    _check_wanted_columns(training, folders, source)
    claims = _share_out_masks(training)
    if source.split_column:
        return _split(training, source)
    if not outside:
        return _open(training, source), None
    test = _list(outside, source, others=folders)
    for entry in test.entries:  # A test image needs no mask, and must not borrow one by its name.
        entry.masks = [mask for mask in entry.masks or () if mask not in claims] or None
    return _open(training, source), _open(test, source)


def _list(folders: list[Folder], source: DataSource, others: list[Folder]) -> _Listing:
    listing = _Listing("+".join(folder.name for folder in folders))
    for folder in folders:
        inside = [other.path for other in others if folder.path in other.path.parents]
        labelling, masks = label_folder(folder, source, without=inside)
        prefix = Path(folder.name if len(folders) > 1 else "")
        names = {path: (prefix / path.relative_to(folder.path)).as_posix() for path in masks}
        listing.notes += [f"{folder.name}: " * (len(folders) > 1) + n for n in labelling.notes]
        listing.excluded |= {names[path]: reason for path, reason in labelling.excluded.items()}
        for path, facts in labelling.facts.items():
            if facts.meaning is Meaning.IGNORED:
                listing.excluded[names[path]] = "its label is under data.ignore"
                continue
            facts = replace(facts, columns={**facts.columns, FOLDER: folder.name})
            fitting = masks[path] if source.masks else None
            listing.entries.append(_Entry(names[path], path, facts, fitting))
    listing.entries.sort(key=lambda entry: entry.name)
    return listing


def _share_out_masks(listing: _Listing) -> set[Path]:
    """Take from the entries each mask that several of them claim, and give all that are claimed."""
    claims = Counter(mask for entry in listing.entries for mask in entry.masks or ())
    for entry in listing.entries:
        entry.masks = entry.masks and [mask for mask in entry.masks if claims[mask] == 1]
    return set(claims)


def _split(listing: _Listing, source: DataSource) -> tuple[Dataset, Dataset]:
    column = str(source.split_column)
    values = [entry.facts.columns.get(column) or UNKNOWN for entry in listing.entries]
    held = in_test_part(values, source)
    parts = [
        [e for e, h in zip(listing.entries, held, strict=True) if h == is_test]
        for is_test in (False, True)
    ]
    test = _Listing(f"{listing.name} ({column}: {some(listed(source.test_value))})", parts[1])
    return _open(replace(listing, entries=parts[0]), source), _open(test, source)


def _open(listing: _Listing, source: DataSource) -> Dataset:
    inspector = Inspector()

    def sample(entry: _Entry) -> Sample | str:
        try:
            found = inspector.inspect(entry.path, entry.masks)
        except UnreadableImage as fault:
            return str(fault)
        columns = entry.facts.columns
        return Sample(
            name=entry.name,
            path=entry.path,
            label=int(entry.facts.meaning is Meaning.GLAUCOMA),
            mask_path=entry.masks[0] if entry.masks else None,
            columns={
                key: columns.get(key) or UNKNOWN for key in [FOLDER, *listed(source.subgroups)]
            },
            **vars(found) | {"patient": entry.facts.patient or found.patient},
        )

    results = parallel_map(sample, listing.entries, "Checking images")
    faults = {
        e.name: r for e, r in zip(listing.entries, results, strict=True) if isinstance(r, str)
    }
    if faults and source.on_error == "stop":
        named = "; ".join(f"{name} ({reason})" for name, reason in faults.items())
        raise UserError(
            f"{counted(len(faults), 'image')} in {listing.name} cannot be used: {named}. "
            "Fix or remove them, or go on without them with data.on_error=skip."
        )
    samples = tuple(result for result in results if isinstance(result, Sample))
    excluded = dict(sorted((listing.excluded | faults).items()))
    if not samples:
        reasons = some(f"{name} ({reason})" for name, reason in excluded.items())
        raise UserError(f"Every image in {listing.name} was left out: {reasons}.")
    return Dataset(listing.name, samples, excluded, (*listing.notes, *summarise(samples, excluded)))


def _check_named_columns(folders: Sequence[Folder], source: DataSource) -> None:
    """A named column is used in each sheet that has it, and some sheet must."""
    sheets = [folder.sheet for folder in folders if folder.sheet]
    for key in ("image_column", "label_column", "patient_column"):
        heading = getattr(source, key)
        if heading is not None and all(sheet.find(str(heading)) is None for sheet in sheets):
            raise _no_column(key, heading, [h for sheet in sheets for h in sheet.headings])


def _check_wanted_columns(listing: _Listing, folders: Sequence[Folder], source: DataSource) -> None:
    present = {key for entry in listing.entries for key in entry.facts.columns}
    headings = [heading for folder in folders if folder.sheet for heading in folder.sheet.headings]
    for key in ("subgroups", "split_column"):
        for heading in listed(getattr(source, key)):
            if present and heading not in present:
                raise _no_column(key, heading, [*headings, *sorted(present & {FOLDER, SPLIT})])


def _no_column(key: str, heading: str, known: list[str]) -> UserError:
    choices = some((f'"{name}"' for name in dict.fromkeys(known)), most=20)
    way_out = f"The columns are {choices}." if known else "Give a sheet with data.labels."
    return UserError(f'data.{key}: there is no column "{heading}". {way_out}')
