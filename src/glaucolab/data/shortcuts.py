"""How well the label can be guessed without looking at the eye."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold

from glaucolab.data.dataset import Sample
from glaucolab.parallel import parallel_map

FOLDS = 5
NOTABLE_AUC = 0.65


@dataclass(frozen=True)
class Shortcut:
    auc: float
    is_notable: bool  # large enough to matter, and beyond what luck gives with so many groups


def header_facts(samples: Sequence[Sample]) -> np.ndarray:
    """Width, height, aspect and bytes per pixel."""
    width, height, file_bytes = np.array([(s.width, s.height, s.file_bytes) for s in samples]).T
    return np.c_[width, height, width / height, file_bytes / (width * height)]


def column_facts(values: Sequence[str]) -> np.ndarray:
    """A sheet's column both as categories and as numbers, since it may hold a camera or an age."""
    categories = np.unique(values, return_inverse=True)[1]
    numbers = pd.to_numeric(pd.Series(values), errors="coerce").rank(method="dense").fillna(0)
    return np.c_[categories, numbers]


def find_shortcut(facts: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> Shortcut | None:
    """A small forest's mean AUC over grouped folds, or None if a class has too few groups."""
    cases, normals = (len(set(groups[labels == label])) for label in (1, 0))
    if min(cases, normals) < FOLDS:
        return None

    def score(split: tuple[np.ndarray, np.ndarray]) -> float:
        train, test = split
        forest = RandomForestClassifier(30, min_samples_leaf=3, max_depth=10, random_state=0)
        forest.fit(facts[train], labels[train])
        return roc_auc_score(labels[test], forest.predict_proba(facts[test])[:, -1])

    folds = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=0).split(facts, labels, groups)
    splits = [(train, test) for train, test in folds if len(set(labels[test])) == 2]
    if not splits:
        return None
    auc = float(np.mean(parallel_map(score, splits)))
    luck = np.sqrt((cases + normals + 1) / (12 * cases * normals))  # the AUC's deviation by chance
    return Shortcut(auc, bool(auc >= max(NOTABLE_AUC, 0.5 + 2.5 * luck)))
