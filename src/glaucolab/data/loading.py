"""From the `data.*` keys to data sets whose every image is known to be usable."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from glaucolab._core.errors import UserError
from glaucolab._core.memory import require_memory
from glaucolab._core.parallel import parallel_map
from glaucolab._core.words import counted, some
from glaucolab.data.covariates import MEASURED_CDR, Covariate, Values
from glaucolab.data.dataset import FOLDER, Dataset, Sample
from glaucolab.data.images.limits import UnreadableImage
from glaucolab.data.inspection import Inspected, Inspector, NotFundus
from glaucolab.data.labels.clinical import ClinicalSheets
from glaucolab.data.labels.corrections import DROPPED
from glaucolab.data.labels.patients import settle_patients
from glaucolab.data.labels.splits import held_out_values, is_held_out
from glaucolab.data.listing import Entry, Listing, list_images
from glaucolab.data.source import DataSource, listed
from glaucolab.data.summary import covariate_notes, summarise
from glaucolab.imaging.examination import NOT_FUNDUS

UNKNOWN = "unknown"  # a column's value for an image that has none
LEAST_BYTES = 10_000  # of memory for each image, most of it for the landmarks of its vessels


def load_data(
    source: DataSource, needs_labels: bool = True, covariates: Sequence[Covariate] | None = None
) -> tuple[Dataset, Dataset | None]:
    """The training set and, if `source` names one, the outside test set.

    Without `needs_labels`, a folder that has no labels gives samples whose label is None.
    A finished model's `covariates` take the place of those that `source` names.
    """
    training, test = _listings(source, needs_labels)
    inspector = Inspector()
    opened = [_open(listing, inspector, source.on_error) for listing in (training, test)]
    folders = [*training.folders.values(), *test.folders.values()]
    patients = settle_patients([folder.table for folder in folders])
    sheets = [_clinical_sheets(*pair) for pair in zip((training, test), opened, strict=True)]
    if covariates is None:
        covariates = _covariates_in(sheets[0], listed(source.covariates))
    values = {p: row for s in (*sheets[0], *sheets[1]) for p, row in s.values(covariates).items()}
    sets = _sets(training, test, opened, patients, source)
    return _with(covariates, values, sets[0]), sets[1] and _with(covariates, values, sets[1])


def _sets(
    training: Listing,
    test: Listing,
    opened: Sequence[Mapping[Path, Inspected]],
    patients: Mapping[Path, str],
    source: DataSource,
) -> tuple[Dataset, Dataset | None]:
    samples = _samples(training, opened[0], patients, source)
    if source.split_column:
        return _split(training, samples, source)
    dataset = _dataset(training.name, samples, training)
    if not test.folders:
        return dataset, None
    return dataset, _test_set(test.name, _samples(test, opened[1], patients, source), test)


def list_training(source: DataSource, needs_labels: bool = True) -> Listing:
    """The files under `data.path`, with their labels. It opens next to none."""
    return _listings(source, needs_labels)[0]


def count_training(source: DataSource) -> int:
    """How many labelled files `load_data` would open for training."""
    training = list_training(source)
    columns = {name: folder.columns() for name, folder in training.folders.items()}
    parts = (
        columns[e.folder].get(str(source.split_column), {}).get(e.path) for e in training.entries
    )
    return sum(not is_held_out(part or UNKNOWN, listed(source.test_value)) for part in parts)


def listed_files(source: DataSource) -> list[Path]:
    """The images that `load_data` would open, those of the test set included."""
    return [entry.path for listing in _listings(source, True) for entry in listing.entries]


def _listings(source: DataSource, needs_labels: bool) -> tuple[Listing, Listing]:
    source.check()
    listings = list_images(source, partial(_is_photograph, inspector=Inspector()), needs_labels)
    images = sum(len(listing.entries) for listing in listings)
    work = f"A set of {images:,} images"
    require_memory(images * LEAST_BYTES, work, "Pick some of them with data.include")
    return listings


def _is_photograph(path: Path, inspector: Inspector) -> bool:
    try:
        inspector.inspect(path, None)
    except NotFundus:
        return False
    except UnreadableImage:
        pass  # It may well be one.
    return True


def _open(listing: Listing, inspector: Inspector, on_error: str) -> dict[Path, Inspected]:
    """Inspect every file. What is no fundus photograph is excluded, as `predict` refuses it."""

    def inspect(entry: Entry) -> Inspected | UnreadableImage | NotFundus:
        try:
            return inspector.inspect(entry.path, entry.masks)
        except (UnreadableImage, NotFundus) as fault:
            return fault.with_traceback(None)

    opened, faults = {}, {}
    results = parallel_map(inspect, listing.entries, "Checking images")
    for entry, result in zip(listing.entries, results, strict=True):
        excluded = listing.folders[entry.folder].table.excluded
        if isinstance(result, Inspected):
            opened[entry.path] = result
        elif isinstance(result, NotFundus):
            excluded[entry.path] = NOT_FUNDUS
        else:
            excluded[entry.path] = faults[entry.name] = str(result)
    if faults and on_error == "stop":
        raise UserError(
            f"{counted(len(faults), 'image')} in {listing.name} cannot be used: "
            f"{'; '.join(_with_reasons(faults))}. "
            "Fix or remove each, or go on without them with data.on_error=skip."
        )
    for folder in listing.folders.values():
        folder.add_photographs({p: opened[p].subject for p in folder.table.files if p in opened})
    return opened


def _samples(
    listing: Listing,
    opened: Mapping[Path, Inspected],
    patients: Mapping[Path, str],
    source: DataSource,
) -> list[Sample]:
    columns = {name: folder.columns() for name, folder in listing.folders.items()}
    return [
        Sample(
            name=entry.name,
            path=entry.path,
            label=entry.label,
            change=listing.folders[entry.folder].changes.get(entry.path),
            patient=patients.get(entry.path),
            mask_path=entry.masks.discs[0] if entry.masks else None,
            cup_path=entry.masks.cups[0] if entry.masks and entry.masks.cups else None,
            columns={
                heading: values.get(entry.path) or UNKNOWN
                for heading, values in columns[entry.folder].items()
            }
            | {FOLDER: entry.folder},
            **opened[entry.path].facts,
        )
        for entry in listing.entries
        if entry.path in opened
    ]


def _clinical_sheets(listing: Listing, opened: Mapping[Path, Inspected]) -> list[ClinicalSheets]:
    return [ClinicalSheets(f.table, f.matched, opened) for f in listing.folders.values()]


def _covariates_in(sheets: Sequence[ClinicalSheets], names: Sequence[str]) -> list[Covariate]:
    return [
        Covariate.of(name, [cell for own in sheets for cell in own.cells(name)])
        for name in names
        if name != MEASURED_CDR
    ]


def _with(
    covariates: Sequence[Covariate], values: Mapping[Path, Values], dataset: Dataset
) -> Dataset:
    if not covariates:
        return dataset
    empty = dict.fromkeys(covariate.name for covariate in covariates)
    samples, dropped = (
        tuple(replace(s, covariates=values.get(s.path, empty)) for s in part)
        for part in (dataset.samples, dataset.dropped)
    )
    for name in empty:
        if all(sample.covariates[name] is None for sample in samples):
            raise UserError(
                f'The covariate "{name}" is empty for every image in {dataset.name}. Fill it in, '
                "or use a model without it."
            )
    notes = (*dataset.notes, *covariate_notes(covariates, samples))
    return replace(
        dataset, samples=samples, dropped=dropped, notes=notes, covariates=tuple(covariates)
    )


def _split(listing: Listing, samples: list[Sample], source: DataSource) -> tuple[Dataset, Dataset]:
    column, kept = str(source.split_column), [FOLDER, *listed(source.subgroups)]
    values = {sample.columns[column] for sample in samples}
    held = held_out_values(values, column, listed(source.test_value))
    training: list[Sample] = []
    test: list[Sample] = []
    for sample in samples:
        part = test if sample.columns[column] in held else training
        part.append(replace(sample, columns={key: sample.columns[key] for key in kept}))
    name = f"{listing.name} ({column}: {some(held)})"
    return _dataset(listing.name, training, listing), _test_set(name, test, Listing())


def _dataset(name: str, samples: list[Sample], listing: Listing) -> Dataset:
    dropped = {s.name: s for s in samples if s.change and s.change.is_dropped}
    samples = [sample for sample in samples if sample.name not in dropped]
    excluded = dict(sorted((listing.excluded() | dict.fromkeys(dropped, DROPPED)).items()))
    if not samples:
        raise UserError(f"No image in {name} is left: {some(_with_reasons(excluded))}.")
    dataset = Dataset(name, tuple(samples), excluded, dropped=tuple(dropped.values()))
    return replace(dataset, notes=(*listing.notes(), *summarise(dataset)))


def _test_set(name: str, samples: list[Sample], listing: Listing) -> Dataset:
    dataset = _dataset(name, samples, listing)
    return replace(dataset, notes=(f"The test set, {name}:", *dataset.notes))


def _with_reasons(reasons: dict[str, str]) -> list[str]:
    return [f"{name} ({reason})" for name, reason in reasons.items()]
