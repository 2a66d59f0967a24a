"""How well the label can be guessed without looking at the eye's anatomy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from glaucolab._core.cache import ArrayCache, content_digest
from glaucolab._core.parallel import parallel_map
from glaucolab._core.ranking import auc
from glaucolab._core.source import code_digest
from glaucolab.data.dataset import Dataset
from glaucolab.data.subgroups import as_numbers

FOLDS = 5
NOTABLE_AUC = 0.65
ROWS_IN_A_TREE = 2000  # at most; more would cost time and find the same

CAMERA_FACTS = {
    "header": "Size, aspect and compression",
    "colour": "The mean colours",
    "disc_place": "The disc's coordinates in the picture",
}


@dataclass(frozen=True)
class Shortcut:
    subject: str  # what was tried, as the start of a sentence
    auc: float
    is_notable: bool  # large enough to matter, and beyond what luck gives with so many groups

    def __str__(self) -> str:
        verdict = "alone predict" if self.is_notable else "give no clear sign of"
        return f"{self.subject} {verdict} the label (AUC {self.auc:.2f})."


def camera_shortcuts(dataset: Dataset, groups: np.ndarray) -> dict[str, Shortcut]:
    """What each of `CAMERA_FACTS` says about the label. Empty if a class is too small to tell."""
    samples = dataset.samples
    width, height, file_bytes = np.array([(s.width, s.height, s.file_bytes) for s in samples]).T
    colours = np.array([sample.colour for sample in samples])
    across, down = np.array([sample.disc_place for sample in samples]).T
    facts = {
        "header": np.c_[width, height, width / height, file_bytes / (width * height)],
        "colour": np.c_[colours, colours / (colours.sum(axis=1, keepdims=True) + 1)],
        "disc_place": np.c_[across, abs(across - 0.5), down],  # left and right eyes alike
    }
    found = {k: find_shortcut(CAMERA_FACTS[k], facts[k], dataset.labels, groups) for k in facts}
    return {kind: shortcut for kind, shortcut in found.items() if shortcut}


def column_shortcuts(dataset: Dataset, groups: np.ndarray) -> dict[str, Shortcut | None]:
    """What each column that varies says about the label. None if a class is too small to tell."""
    return {
        name: column_shortcut(f'The values of "{name}"', values, dataset.labels, groups)
        for name, values in dataset.columns.items()
        if len(set(values)) > 1
    }


def column_shortcut(
    subject: str, values: Sequence[str], labels: np.ndarray, groups: np.ndarray
) -> Shortcut | None:
    """Numbers get their plain AUC, as a paper would give it. Categories need the forest."""
    numbers = as_numbers(values)
    known = ~np.isnan(numbers)
    categories = np.unique(values, return_inverse=True)[1]
    learnt = find_shortcut(subject, categories[:, None], labels, groups)
    if known.mean() < 0.5 or (luck := _luck(labels[known], groups[known])) is None:
        return learnt
    rising = auc(labels[known], numbers[known])
    plain = _judged(subject, max(rising, 1 - rising), luck)
    # The numbers may be the codes of cameras, whose order means nothing.
    return learnt if learnt and learnt.is_notable and not plain.is_notable else plain


def find_shortcut(
    subject: str, facts: np.ndarray, labels: np.ndarray, groups: np.ndarray
) -> Shortcut | None:
    """A small forest's mean AUC over grouped folds, or None if a class has too few groups."""
    if (luck := _luck(labels, groups)) is None:
        return None
    stored = ArrayCache("shortcut", code_digest(__name__))
    key = content_digest(np.c_[facts, labels, groups].astype(float).tobytes())
    aucs = stored.recall(key, lambda: _fold_aucs(facts, labels, groups))
    return _judged(subject, float(aucs.mean()), luck) if len(aucs) else None


def _fold_aucs(facts: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> list[float]:
    def score(test: np.ndarray) -> float:
        forest = RandomForestClassifier(30, min_samples_leaf=3, max_depth=10, random_state=0)
        forest.set_params(max_samples=min((~test).sum(), ROWS_IN_A_TREE))
        forest.fit(facts[~test], labels[~test])
        return auc(labels[test], forest.predict_proba(facts[test])[:, -1])

    # Groups are dealt out by their share of glaucoma: StratifiedGroupKFold takes seconds.
    group_of = np.unique(groups, return_inverse=True)[1]
    shares = np.bincount(group_of, labels) / np.bincount(group_of)
    order = np.lexsort([np.random.default_rng(0).random(len(shares)), shares])
    fold_of = np.argsort(order)[group_of] % FOLDS
    tests = [fold_of == fold for fold in range(FOLDS)]
    return parallel_map(score, [test for test in tests if len(set(labels[test])) == 2])


def _luck(labels: np.ndarray, groups: np.ndarray) -> float | None:
    """The AUC's deviation by chance, or None if a class has too few groups to measure it."""
    cases, normals = (len(set(groups[labels == label])) for label in (1, 0))
    if min(cases, normals) < FOLDS:
        return None
    return float(np.sqrt((cases + normals + 1) / (12 * cases * normals)))


def _judged(subject: str, found: float, luck: float) -> Shortcut:
    return Shortcut(subject, found, found >= max(NOTABLE_AUC, 0.5 + 2.5 * luck))
