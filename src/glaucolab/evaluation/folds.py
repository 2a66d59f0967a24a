"""Which images train, tune and report. No group is ever on both sides of a split."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from glaucolab._core.errors import UserError
from glaucolab.evaluation.protocol import ValidationProtocol
from glaucolab.optimizers.search import Splits

FINAL = "final"
MANY_GROUPS = 10_000


@dataclass(frozen=True)
class Training:
    """Rows to learn from, and splits of them (by position among these rows) to tune on."""

    name: str
    rows: np.ndarray
    splits: Splits


@dataclass(frozen=True)
class Fold:
    name: str
    train: np.ndarray
    test: np.ndarray
    tuning: Training  # where this fold's candidate is chosen; `train`, unless optimistic


@dataclass(frozen=True)
class Plan:
    folds: list[Fold]
    final: Training  # all rows, for the model that is kept

    @property
    def tunings(self) -> list[Training]:
        """Each search that has to be made."""
        return [self.final, *(fold.tuning for fold in self.folds if fold.tuning is not self.final)]


def plan_folds(
    labels: np.ndarray,
    groups: np.ndarray,
    protocol: ValidationProtocol,
    seed: int,
    sources: Sequence[str] | None = None,
) -> Plan:
    """`sources` holds each image's value in the column that is left out, if one is."""
    if sources is None:
        splits = _stratified(labels, groups, protocol.folds, seed, "validation.folds")
        outer = {str(number): split for number, split in enumerate(splits)}
    else:
        outer = _leaving_out(np.array(sources), labels, groups)

    def nested(name: str, rows: np.ndarray) -> Training:
        count, key = protocol.inner_folds, "validation.inner_folds"
        return Training(name, rows, _stratified(labels[rows], groups[rows], count, seed, key))

    rows = np.arange(len(labels))
    final = nested(FINAL, rows) if protocol.nested else Training(FINAL, rows, [*outer.values()])
    folds = [
        Fold(name, train, test, nested(name, train) if protocol.nested else final)
        for name, (train, test) in outer.items()
    ]
    return Plan(folds, final)


def _stratified(labels: np.ndarray, groups: np.ndarray, count: int, seed: int, key: str) -> Splits:
    for label, name in enumerate(["normal", "glaucoma"]):
        if (found := len(set(groups[labels == label]))) < count:
            raise UserError(
                f"There are too few patients for {key}={count}: only {found} with {name} images "
                f"to split (images of one patient or eye count once). Add images, or lower {key}. "
                "If the patients were guessed wrongly, turn that off with data.patient_column=none."
            )
    if len(set(groups)) == len(groups):
        return list(StratifiedKFold(count, shuffle=True, random_state=seed).split(labels, labels))
    if len(set(groups)) > MANY_GROUPS:
        splits = _dealt(labels, groups, count, seed)
    else:
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        splits = list(splitter.split(labels, labels, groups))
    if not all(len(test) and len(set(labels[train])) == 2 for train, test in splits):
        raise UserError(f"The patients cannot be split into {count} usable folds. Lower {key}.")
    return splits


def _dealt(
    labels: np.ndarray, groups: np.ndarray, count: int, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Groups of each make-up are dealt out in turn. `StratifiedGroupKFold` would take minutes."""
    group_of = np.unique(groups, return_inverse=True)[1]
    cases, sizes = np.bincount(group_of, labels), np.bincount(group_of)
    order = np.lexsort([np.random.default_rng(seed).random(len(sizes)), sizes, cases])
    fold_of = np.argsort(order)[group_of] % count
    return [(np.flatnonzero(fold_of != k), np.flatnonzero(fold_of == k)) for k in range(count)]


def _leaving_out(
    sources: np.ndarray, labels: np.ndarray, groups: np.ndarray
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    splits = {}
    for source in np.unique(sources):
        test = np.flatnonzero(sources == source)
        # A patient who is also in another source would carry the test set into training.
        train = np.flatnonzero(~np.isin(groups, groups[test]))
        if len(set(labels[train])) < 2:
            raise UserError(
                f'Leaving out "{source}" and its patients leaves no images of both classes to '
                "train on. Add data, or choose another validation.leave_out."
            )
        splits[str(source)] = train, test
    return splits
