"""From the `data.*` keys to data sets whose every image is known to be usable."""

from dataclasses import replace

from glaucolab.cache import digest
from glaucolab.data.dataset import Dataset, Sample
from glaucolab.data.folders import Folder, open_folders
from glaucolab.data.inspection import Inspector, NotFundus
from glaucolab.data.limits import UnreadableImage
from glaucolab.data.listing import FOLDER, Entry, Listing, list_folders, settle_masks
from glaucolab.data.source import DataSource, listed
from glaucolab.data.splits import SPLIT, held_out_values
from glaucolab.data.summary import summarise
from glaucolab.data.words import Meaning, counted, patient_key, quoted, some
from glaucolab.errors import UserError
from glaucolab.parallel import parallel_map


def load_data(source: DataSource) -> tuple[Dataset, Dataset | None]:
    """The training set and, if `source` names one, the outside test set."""
    source.check()
    folders = open_folders(listed(source.path), listed(source.labels), "data.labels")
    outside = open_folders(listed(source.test_path), listed(source.test_labels), "data.test_labels")
    _check_named_columns([*folders, *outside], source)
    training = list_folders(folders, source, others=outside)
    test = list_folders(outside, source, others=folders)
    _check_wanted_columns(training, folders, source)
    settle_masks(training, test)
    if source.split_column:
        training, test = _split(training, str(source.split_column), listed(source.test_value))
    has_test = outside or source.split_column
    return _open(training, source), _open(test, source) if has_test else None


def _split(listing: Listing, column: str, wanted: list[str]) -> tuple[Listing, Listing]:
    held = held_out_values({entry.value(column) for entry in listing.entries}, column, wanted)
    training = [entry for entry in listing.entries if entry.value(column) not in held]
    test = [entry for entry in listing.entries if entry.value(column) in held]
    name = f"{listing.name} ({column}: {some(held)})"
    return replace(listing, entries=training), Listing(name, test)


def _open(listing: Listing, source: DataSource) -> Dataset:
    inspector, columns = Inspector(), [FOLDER, *listed(source.subgroups)]

    def sample_or_fault(entry: Entry) -> Sample | str | None:
        try:
            found = inspector.inspect(entry.path, entry.masks)
        except UnreadableImage as fault:
            return str(fault)
        except NotFundus:
            return None
        measures = dict(vars(found))
        in_header = patient_key(measures.pop("subject").patient)
        return Sample(
            name=entry.name,
            path=entry.path,
            label=int(entry.facts.meaning is Meaning.GLAUCOMA),
            mask_path=entry.masks[0] if entry.masks else None,
            columns={column: entry.value(column) for column in columns},
            patient=entry.facts.patient or (in_header and digest("DICOM", in_header)),
            **measures,
        )

    results = parallel_map(sample_or_fault, listing.entries, "Checking images")
    samples = tuple(result for result in results if isinstance(result, Sample))
    pairs = list(zip(listing.entries, results, strict=True))
    others = {entry.name: "not a fundus image" for entry, result in pairs if result is None}
    faults = {entry.name: result for entry, result in pairs if isinstance(result, str)}
    if faults and source.on_error == "stop":
        raise UserError(
            f"{counted(len(faults), 'image')} in {listing.name} cannot be used: "
            f"{'; '.join(_with_reasons(faults))}. "
            "Fix or remove each, or go on without them with data.on_error=skip."
        )
    excluded = dict(sorted((listing.excluded | others | faults).items()))
    if not samples:
        raise UserError(f"No image in {listing.name} is left: {some(_with_reasons(excluded))}.")
    return Dataset(listing.name, samples, excluded, (*listing.notes, *summarise(samples, excluded)))


def _with_reasons(reasons: dict[str, str]) -> list[str]:
    return [f"{name} ({reason})" for name, reason in reasons.items()]


def _check_named_columns(folders: list[Folder], source: DataSource) -> None:
    """A named column is used in each sheet that has it, and some sheet must."""
    sheets = [folder.sheet for folder in folders if folder.sheet]
    for key in ("image_column", "label_column", "patient_column"):
        for heading in listed(getattr(source, key)):
            if all(sheet.find(heading) is None for sheet in sheets):
                raise _no_column(key, heading, folders, [])


def _check_wanted_columns(listing: Listing, folders: list[Folder], source: DataSource) -> None:
    present = {key for entry in listing.entries for key in entry.facts.columns}
    for key in ("subgroups", "split_column"):
        for heading in listed(getattr(source, key)):
            if present and heading not in present:
                raise _no_column(key, heading, folders, sorted(present & {FOLDER, SPLIT}))


def _no_column(key: str, heading: str, folders: list[Folder], built_in: list[str]) -> UserError:
    known = [text for folder in folders if folder.sheet for text in folder.sheet.headings]
    choices = quoted(dict.fromkeys(known + built_in))
    way_out = f"The columns are {choices}." if choices else "Give a sheet with data.labels."
    return UserError(f'data.{key}: there is no column "{heading}". {way_out}')
