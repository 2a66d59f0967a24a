"""A few lines that say what a data set holds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from glaucolab.data.dataset import Sample
from glaucolab.data.words import counted, some


def summarise(samples: Sequence[Sample], excluded: Mapping[str, str]) -> list[str]:
    cases = [sample for sample in samples if sample.label]
    normals = [sample for sample in samples if not sample.label]
    notes = [f"{_size(samples)}. Glaucoma: {_size(cases)}. Normal: {_size(normals)}."]
    unknown = [sample.name for sample in samples if sample.patient is None]
    if 0 < len(unknown) < len(samples):
        known = counted(len({sample.patient for sample in samples} - {None}), "patient")
        notes.append(f"{known} known; none for {counted(len(unknown), 'image')}: {some(unknown)}.")
    if grey := [sample.name for sample in samples if sample.is_grey]:
        notes.append(f"{counted(len(grey), 'image')} with no colour: {some(grey)}.")
    if masked := sum(sample.mask_path is not None for sample in samples):
        notes.append(f"{counted(masked, 'image')} with a disc mask.")
    by_cause = defaultdict(list)
    for name, reason in excluded.items():
        cause, _, detail = reason.partition(": ")
        by_cause[cause].append(f"{name} ({detail})" if detail else name)
    for cause, names in by_cause.items():
        notes.append(f"{counted(len(names), 'image')} left out ({cause}): {some(names)}.")
    return notes


def _size(samples: Sequence[Sample]) -> str:
    images, patients = counted(len(samples), "image"), {sample.patient for sample in samples}
    if not patients or None in patients:
        return images
    return f"{images} of {counted(len(patients), 'patient')}"
