"""A view: which eyes, in which order, and whether their answers show. It is all in the address."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from glaucolab._core.errors import UserError
from glaucolab._core.parameters import one_of
from glaucolab.data.labels.corrections import WORDS
from glaucolab.model.storage.runtime.answers import OK
from glaucolab.workflows.review.mix import mixed, shuffled
from glaucolab.workflows.review.session import Review

# The orders that tell nothing of the answers. The last two are the queues for grading.
BLIND_SORTS = {
    "name": "Name",
    "subgroup": "Subgroup",
    "random": "Random order",
    "mix": "The mix for blind grading",
}
QUEUES = ("mix", "random")
# The others, each with its column and whether the lowest comes first.
SORTS = {
    "error": ("Worst error first", "error", False),
    "probability": ("Highest probability first", "probability", False),
    "probability-up": ("Lowest probability first", "probability", True),
    "ratio": ("Largest cup first", "vertical_cdr", False),
    "ratio-up": ("Smallest cup first", "vertical_cdr", True),
    "quality-up": ("Poorest quality first", "quality", True),
    "quality": ("Best quality first", "quality", False),
    "flag": ("Flagged first", "status", True),
}
CALLS: dict[str, tuple[str, Callable[[pd.DataFrame], pd.Series]]] = {
    "wrong": ("Wrong", lambda t: t["label"] + t["prediction"] == 1),
    "missed": ("Missed glaucoma", lambda t: t["label"] > t["prediction"]),
    "false-alarm": ("False alarm", lambda t: t["label"] < t["prediction"]),
    "right": ("Right", lambda t: t["label"] == t["prediction"]),
    "glaucoma": ("Called glaucoma", lambda t: t["prediction"] == 1),
    "normal": ("Called normal", lambda t: t["prediction"] == 0),
    "none": ("No answer", lambda t: t["prediction"].isna() & (t["status"] != "")),
}
LABELS = {"glaucoma": "Glaucoma", "normal": "Normal", "none": "No label"}
VERDICTS = {"none": "Not graded yet", "any": "Graded"} | {
    outcome: outcome.capitalize() for outcome in ("agreed", "corrected", "labelled", "ungradable")
}
RANGES = {"probability": "probability", "ratio": "vertical_cdr", "quality": "quality"}
LIMITS = tuple(f"{name}_{end}" for name in RANGES for end in ("from", "to"))

_CHOICES = {
    "sort": [*BLIND_SORTS, *SORTS],
    "call": [*CALLS],
    "label": [*LABELS],
    "verdict": [*VERDICTS],
}
_TELLING = ("answers", "call", "flag", *LIMITS)
_KEYS = ("sort", "label", "verdict", "subgroup", "name", "patient", *_TELLING)


@dataclass(frozen=True)
class View:
    """`keys` holds those of an address's keys that are filled in."""

    keys: Mapping[str, str]

    @classmethod
    def of(cls, query: Mapping[str, str]) -> "View":
        """Raises `UserError` for a value that no page offers."""
        keys = {key: query[key] for key in _KEYS if query.get(key)}
        for key in keys.keys() & _CHOICES.keys():
            one_of(key, keys[key], _CHOICES[key])
        for key in keys.keys() & set(LIMITS):
            if not 0 <= pd.to_numeric(keys[key], errors="coerce") <= 1:
                raise UserError(f'{key} is "{keys[key]}". Make it a number from 0 to 1.')
        return cls(keys)

    @property
    def sort(self) -> str:
        return self.keys.get("sort", "name")

    @property
    def is_queue(self) -> bool:
        return self.sort in QUEUES

    @property
    def shows_answers(self) -> bool:
        """Only on request. An order or a filter that would give them away is such a request."""
        return self.sort in SORTS or any(key in self.keys for key in _TELLING)

    @property
    def blind(self) -> "View":
        """The same view, less all that tells of the answers."""
        kept = {key: value for key, value in self.keys.items() if key not in _TELLING}
        return View({k: v for k, v in kept.items() if k != "sort" or v in BLIND_SORTS})

    @property
    def onward(self) -> "View":
        """The view for the next eye. In a queue, an answer is shown for one eye only."""
        return self.blind if self.is_queue else self

    def url(self, path: str, **more: object) -> str:
        """The address of a page in this view."""
        query = urlencode({k: v for k, v in {**self.keys, **more}.items() if v is not None})
        return f"{path}?{query}" if query else path

    def rows(self, review: Review) -> pd.Index:
        """The eyes of this view, in order."""
        table = review.table
        order = self._order(review, table)
        kept = np.ones(len(table), bool)
        for key, value in self.keys.items():
            kept &= np.asarray(_passing(key, value, review, table))
        return order[kept[order]]

    def _order(self, review: Review, table: pd.DataFrame) -> pd.Index:
        if self.sort in SORTS:
            _, column, ascending = SORTS[self.sort]
            values = table[column].mask(~is_flagged(table)) if column == "status" else table[column]
            return values.sort_values(ascending=ascending, kind="stable").index
        if self.is_queue:
            return mixed(table) if self.sort == "mix" else shuffled(table.index)
        if self.sort == "subgroup" and not review.subgroups.empty:
            return review.subgroups.sort_values(list(review.subgroups), kind="stable").index
        return table.index


def is_flagged(table: pd.DataFrame) -> pd.Series:
    """For each row of a review's table."""
    return ~table["status"].isin(["", OK])


def _passing(key: str, value: str, review: Review, table: pd.DataFrame) -> object:
    """Whether each eye passes one filter."""
    if key in LIMITS:
        name, _, end = key.partition("_")
        column = table[RANGES[name]]
        return column >= float(value) if end == "from" else column <= float(value)
    match key, value:
        case "call", _:
            return CALLS[value][1](table)
        case "label", _:
            return table["label"] == WORDS.index(value) if value in WORDS else table["label"].isna()
        case "flag", "any":
            return is_flagged(table)
        case "flag", _:
            return table["status"] == value
        case "name", _:
            return table["name"].str.contains(value, case=False, regex=False)
        case "patient", _:
            return value in review.rows and table["patient"] == table["patient"][review.rows[value]]
        case "subgroup", _:
            named = [h for h in review.subgroups if value.startswith(f"{h}: ")]
            return bool(named) and review.subgroups[named[0]] == value[len(named[0]) + 2 :]
        case "verdict", _:
            graded = [
                r for r, v in review.verdicts().items() if value in ("any", "none", v.outcome)
            ]
            return table.index.isin(graded) != (value == "none")
    return True
