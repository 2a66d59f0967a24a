"""What in a data set could flatter a score or mislead a model."""

from dataclasses import dataclass

import numpy as np

from glaucolab.data.dataset import Dataset, Sample
from glaucolab.data.groups import find_groups
from glaucolab.data.shortcuts import Shortcut, column_facts, find_shortcut, header_facts


@dataclass(frozen=True)
class Repeat:
    """Two images of one eye."""

    first: Sample
    second: Sample

    @property
    def names(self) -> tuple[str, str]:
        return self.first.name, self.second.name

    @property
    def is_identical(self) -> bool:
        return self.first.digest == self.second.digest

    @property
    def labels_conflict(self) -> bool:
        return self.first.label != self.second.label

    @property
    def patients_conflict(self) -> bool:
        return len({self.first.patient, self.second.patient} - {None}) == 2


@dataclass(frozen=True, eq=False)
class Audit:
    dataset: Dataset
    groups: np.ndarray
    repeats: list[Repeat]
    # A shortcut is None where a class is too small to measure it.
    header_shortcut: Shortcut | None
    column_shortcuts: dict[str, Shortcut | None]

    @property
    def group_sizes(self) -> np.ndarray:
        return np.bincount(self.groups)

    @property
    def class_sizes(self) -> dict[str, int]:
        cases = int(self.dataset.labels.sum())
        return {"glaucoma": cases, "normal": len(self.dataset) - cases}

    @property
    def patient_count(self) -> int:
        return len({sample.patient for sample in self.dataset.samples} - {None})


def audit(dataset: Dataset) -> Audit:
    """Find repeated eyes, and measure what headers and subgroup columns say about the label."""
    samples, labels = dataset.samples, dataset.labels
    grouping = find_groups(samples)
    names = sorted({name for sample in samples for name in sample.columns})
    columns = {name: [sample.columns.get(name, "") for sample in samples] for name in names}
    return Audit(
        dataset,
        grouping.groups,
        [Repeat(samples[first], samples[second]) for first, second in grouping.same_eye_pairs],
        find_shortcut(header_facts(samples), labels, grouping.groups),
        {
            name: find_shortcut(column_facts(values), labels, grouping.groups)
            for name, values in columns.items()
            if len(set(values)) > 1
        },
    )
