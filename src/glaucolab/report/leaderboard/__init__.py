"""What a comparison found, ready to be shown in any format."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from glaucolab._core.words import counted
from glaucolab.evaluation.comparison import Difference, Estimate

# These follow from a run or say where it was kept. They are not choices that set it apart.
_COPIES = ("optimizer.sampler.seed", "optimizer.sampler.trials")
_NOT_CHOICES = ("tuned.", "tracking.", "data.path", *_COPIES)
# What a table shows of each set of images. A column appears if some run has it.
_COLUMNS = {
    "auc": "AUC",
    "mean_fold_auc": "fold AUC",
    "original_auc": "orig AUC",  # on the labels as they were before a review
    "accuracy": "acc",
    "sensitivity": "sens",
    "specificity": "spec",
    "kappa": "kappa",
}
# Comparable runs share their training data, but these can give each a test set of its own.
_TEST_KEYS = ("data.test_path", "data.test_labels", "data.split_column", "data.test_value")
_OF_A_PART = "descriptor.model.parts."  # and then the name of a fusion's part
_PARTS = "descriptor.parts"


@dataclass(frozen=True)
class Entry:
    run_id: str
    name: str
    experiment: str
    command: str
    params: Mapping[str, str]
    metrics: Mapping[str, float]
    tied_with_best: bool
    files: str = ""  # where they are

    @property
    def short_id(self) -> str:
        return self.run_id[:8]

    @cached_property
    def settings(self) -> dict[str, str]:
        """Its parameters, and the names of a fusion's parts as one more."""
        parts = dict.fromkeys(filter(None, map(_part_of, sorted(self.params))))
        return {**self.params, _PARTS: "+".join(parts)} if parts else dict(self.params)

    @property
    def test_set(self) -> str:
        """The name and size of the run's test set, as far as it recorded them."""
        path, _, column, _ = (self.params.get(key, "") for key in _TEST_KEYS)
        name = path if path.startswith("[") else PurePath(path).name
        facts = [f"split by {column}" if column else name]
        if "test_images" in self.metrics:
            facts.append(counted(int(self.metrics["test_images"]), "image"))
        if unscored := self.metrics.get("test_unscored"):
            facts.append(f"and {unscored:,.0f} that got no answer")
        return ", ".join(filter(None, facts))


@dataclass(frozen=True)
class Scores:
    """The runs that were scored on one set of images. No other set's figure stands beside them."""

    title: str
    prefix: str  # of the metrics' names
    entries: Sequence[Entry]

    @cached_property
    def columns(self) -> dict[str, str]:
        """Headings, by the names of the stored metrics."""
        present = {name for entry in self.entries for name in entry.metrics}
        return {
            self.prefix + name: self.prefix.replace("_", " ") + title
            for name, title in _COLUMNS.items()
            if self.prefix + name in present
        }


@dataclass(frozen=True)
class Gain:
    """A run on the covariates and the image, against the same run on only one of the two."""

    both: Entry
    alone: Entry
    over: str  # "covariates" or "image": the inputs of `alone`
    difference: Difference


@dataclass(frozen=True)
class Table:
    """Runs that share data and protocol, best first."""

    comparable: str
    data: Mapping[str, Any]  # its name, counts and folders, as the latest run recorded them
    protocol: str
    optimism: Sequence[str]  # why its figures flatter, if they do
    demo: bool
    axes: Sequence[str]
    entries: Sequence[Entry]
    images: pd.DataFrame  # image, label and group
    probabilities: np.ndarray  # (entries, images)
    predictions: np.ndarray  # (entries, images)
    corrected: Estimate | None  # the best run's AUC, corrected for selection among several
    difference: Difference | None  # the first run's AUC minus the second's, if there are two
    gains: Sequence[Gain] = ()  # in the order of the entries
    subgroups: Mapping[str, pd.DataFrame] = field(default_factory=dict)  # the first run's, by set

    @property
    def optimistic(self) -> bool:
        return bool(self.optimism)

    @property
    def marks(self) -> list[str]:
        return ["demo"] * self.demo + ["optimistic"] * self.optimistic

    @cached_property
    def varying(self) -> list[str]:
        """The axes that vary, then the parameters that set apart runs which agree on all axes."""
        alike = defaultdict(list)
        for entry in self.entries:
            alike[tuple(entry.params.get(axis) for axis in self.axes)].append(entry.settings)
        details = {
            key
            for runs in alike.values()
            for key in _differences(runs)
            if not key.startswith(_NOT_CHOICES)
        }
        if len({entry.params.get("inputs") for entry in self.entries}) > 1:
            details.add("inputs")
        options = zip(self.axes, zip(*alike, strict=True), strict=True)
        return [axis for axis, values in options if len(set(values)) > 1] + sorted(details)

    @property
    def tied(self) -> int:
        """How many runs cannot be told from the first, itself included."""
        return sum(entry.tied_with_best for entry in self.entries)

    @cached_property
    def scores(self) -> list[Scores]:
        """The cross-validation, then each test set. All list their runs in the table's order."""
        tested = defaultdict(list)
        for entry in self.entries:
            if any(f"test_{name}" in entry.metrics for name in _COLUMNS):
                tested[entry.test_set, *map(entry.params.get, _TEST_KEYS)].append(entry)
        return [Scores("Cross-validation, out of fold", "", self.entries)] + [
            Scores(f"Test set: {name or 'unnamed'}", "test_", entries)
            for (name, *_), entries in tested.items()
        ]

    @property
    def shared(self) -> dict[str, str]:
        params = self.entries[0].params
        return {axis: params[axis] for axis in self.axes if axis not in self.varying}

    def configuration(self, entry: Entry) -> list[str]:
        """What sets a run apart, one word for each of `varying`."""
        labels = ("" if key in self.axes else f"{key.rpartition('.')[2]}=" for key in self.varying)
        return [
            label + entry.settings[key] if key in entry.settings else ""
            for key, label in zip(self.varying, labels, strict=True)
        ] or [entry.name]


@dataclass(frozen=True)
class Leaderboard:
    tables: Sequence[Table]
    notes: Sequence[str]  # which runs were left out, and why


def _differences(runs: Sequence[Mapping[str, str]]) -> Iterator[str]:
    """The keys on which these disagree. A part's keys count only among the runs that have it."""
    parts = [{"", *run.get(_PARTS, "").split("+")} for run in runs]
    for key in set().union(*runs):
        values = {
            run.get(key) for run, own in zip(runs, parts, strict=True) if _part_of(key) in own
        }
        if len(values) > 1:
            yield key


def _part_of(key: str) -> str:
    return key.removeprefix(_OF_A_PART).partition(".")[0] if key.startswith(_OF_A_PART) else ""
