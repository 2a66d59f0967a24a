"""One model on one set of images, and the tables that put several side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from glaucolab.evaluation.comparison import (
    Difference,
    Estimate,
    holm,
    paired_difference,
    rate_differences,
)
from glaucolab.evaluation.metrics import answered, held_out_risks
from glaucolab.report.grids import Cell, Grid, Ranged

CHIEF = {"auc": "AUC", "sensitivity": "Sensitivity", "specificity": "Specificity"}
INTERVALS = "Ranges are 95% confidence intervals."


@dataclass(frozen=True, eq=False)
class Scored:
    """`model` and `data` are plain names, and no two models or sets that are shown share one."""

    model: str
    data: str
    run_id: str  # of the run that holds these results
    trained_in: str | None  # the run that trained the model
    is_outside: bool  # or else cross-validated
    metrics: Mapping[str, float]  # with no test_ before their names
    rows: pd.DataFrame  # every image that was loaded, with its answer if it got one
    account: Mapping[str, Any] = field(default_factory=dict)  # as in data.json, if it was recorded
    patients: pd.DataFrame | None = None
    subgroups: pd.DataFrame | None = None
    marks: Sequence[str] = ()  # of `MARKS`
    optimism: Sequence[str] = ()  # why it is marked optimistic, if it is

    @cached_property
    def answers(self) -> pd.DataFrame:
        """The predictions that the metrics rest on."""
        return answered(self.rows[self.rows["overlaps"] == 0]) if self.is_outside else self.rows

    @property
    def risks(self) -> pd.DataFrame:
        """The same, to judge the probabilities by."""
        return held_out_risks(self.answers)

    @property
    def title(self) -> str:
        """The set's name, with the way in which it was used."""
        return title_of([self])

    @property
    def has_both_classes(self) -> bool:
        return self.answers["label"].nunique() == 2


MARKS = ("demo", "optimistic", "overlap unchecked")
CAUTIONS = {
    "demo": "Demo: the model was trained on generated images, so its figures say nothing about "
    "real eyes.",
    "overlap unchecked": "Overlap unchecked: not all of the training images could be searched for "
    "a set's eyes and patients, so that set's figures may flatter the model.",
}


@dataclass(frozen=True)
class Pair:
    """One model minus another, on the images of a set that count for both."""

    first: Scored
    second: Scored
    images: int
    auc: Difference
    rates: Mapping[str, Estimate]
    adjusted_p: float  # by Holm's method, for all the pairs of this set


def grouped(results: Sequence[Scored], by: str) -> list[list[Scored]]:
    """By `model`, or by `data`. The order stays."""
    groups: dict[object, list[Scored]] = {}
    for result in results:
        key = result.model if by == "model" else (result.data, result.is_outside)
        groups.setdefault(key, []).append(result)
    return list(groups.values())


def title_of(rivals: Sequence[Scored]) -> str:
    """The name of some models' set, with the way in which it was used and the marks of them all."""
    how = "outside test" if rivals[0].is_outside else "cross-validation"
    return f"{rivals[0].data} ({', '.join([how, *_shared_marks(rivals)])})"


def cautions(results: Sequence[Scored]) -> list[str]:
    said = {mark: [text] for mark, text in CAUTIONS.items()}
    said["optimistic"] = optimistic([reason for result in results for reason in result.optimism])
    return [text for mark in MARKS if any(mark in r.marks for r in results) for text in said[mark]]


def optimistic(reasons: Sequence[str]) -> list[str]:
    """The caution for figures that flatter for these reasons, if there are any."""
    why = ", and ".join(dict.fromkeys(reasons))
    return [f"Optimistic: {why}. Expect less on new patients."] if why else []


def pairs_of(results: Sequence[Scored]) -> list[Pair]:
    """Each set's first model against each other, if they share images of both classes."""
    pairs = []
    for first, *others in grouped(results, "data"):
        tested = []
        for second in others:
            ours, theirs = _shared(first.answers, second.answers)
            if ours["label"].nunique() == 2:
                gaps = paired_difference(ours, theirs), rate_differences(ours, theirs)
                tested.append((first, second, len(ours), *gaps))
        adjusted = holm([test[3].p_value for test in tested])
        pairs += [Pair(*test, p) for test, p in zip(tested, adjusted, strict=True)]
    return pairs


def ranged(metrics: Mapping[str, float], name: str) -> Ranged | None:
    """A stored metric as a cell."""
    return cell_of(Estimate.of(metrics, name) if pd.notna(metrics.get(name)) else None)


def cell_of(estimate: Estimate | None, form: str = ".3f") -> Ranged | None:
    return Ranged(estimate.value, estimate.low, estimate.high, form) if estimate else None


def models_grid(results: Sequence[Scored]) -> Grid:
    """Each set's models."""
    sections = {
        title_of(rivals): [[marked(r, rivals, r.model), *_chief(r)] for r in rivals]
        for rivals in grouped(results, "data")
    }
    caption = f"The models on each set, by image. {INTERVALS}"
    return Grid(caption, "Data", ["Model", "Images", "Glaucoma", *CHIEF.values()], sections)


def sites_grid(results: Sequence[Scored]) -> Grid:
    """Each model's sets."""
    sections = {
        sites[0].model: [[marked(r, [], r.data), *_chief(r)] for r in sites]
        for sites in grouped(results, "model")
    }
    caption = f"Each model on its outside sets, by image, at its own threshold. {INTERVALS}"
    return Grid(caption, "Model", ["Set", "Images", "Glaucoma", *CHIEF.values()], sections)


def pairs_grid(pairs: Sequence[Pair]) -> Grid:
    sections: dict[str, list[list[Cell]]] = {}
    for pair in pairs:
        rates = (cell_of(pair.rates[name], "+.3f") for name in ("sensitivity", "specificity"))
        sections.setdefault(title_of([pair.first, pair.second]), []).append(
            [
                f"{pair.first.model} minus {pair.second.model}",
                pair.images,
                cell_of(pair.auc, "+.3f"),
                "<0.001" if pair.adjusted_p < 0.001 else f"{pair.adjusted_p:.3f}",
                *rates,
            ]
        )
    caption = (
        "Paired differences, on the images that count for both models. The p-value is that of "
        "DeLong's test of the AUCs, allowing for images in groups, with Holm's adjustment for the "
        "pairs of its set. Ranges are 95% confidence intervals, with no adjustment."
    )
    headings = ["Models", "Images", "AUC", "p", "Sensitivity", "Specificity"]
    return Grid(caption, "Data", headings, sections)


def subgroups_grid(tables: Mapping[str, pd.DataFrame], whose: str) -> Grid:
    """Of `subgroups.csv` files, by the name of their set. A name may be empty."""
    sections: dict[str, list[list[Cell]]] = {}
    for name, table in tables.items():
        for row in table.to_dict("records"):
            sections.setdefault(": ".join(filter(None, [name, row["column"]])), []).append(
                [row["value"], row["images"], row["glaucoma"], *(ranged(row, m) for m in CHIEF)]
            )
    caption = f"Subgroups of {whose}, by image. {INTERVALS}"
    return Grid(caption, "Column", ["Subgroup", "Images", "Glaucoma", *CHIEF.values()], sections)


def _chief(result: Scored) -> list[Cell]:
    counts = len(result.answers), int(result.answers["label"].sum())
    return [*counts, *(ranged(result.metrics, name) for name in CHIEF)]


def _shared_marks(results: Sequence[Scored]) -> list[str]:
    return [mark for mark in MARKS if results and all(mark in r.marks for r in results)]


def marked(result: Scored, rivals: Sequence[Scored], name: str) -> str:
    """A name, with the marks that its rivals do not all have."""
    marks = [mark for mark in result.marks if mark not in _shared_marks(rivals)]
    return f"{name} ({', '.join(marks)})" if marks else name


def _shared(*answers: pd.DataFrame) -> list[pd.DataFrame]:
    """Two frames' common images, lined up. If only one knew the patients, its groups hold."""
    common = set(answers[0]["image"]) & set(answers[1]["image"])
    frames = [frame[frame["image"].isin(common)].sort_values("image") for frame in answers]
    groups = min((frame["group"] for frame in frames), key=pd.Series.nunique).to_numpy()
    return [frame.assign(group=groups) for frame in frames]
