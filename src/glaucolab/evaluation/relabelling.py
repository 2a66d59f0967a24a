"""What a review changed in a set's labels, and the score that a model has without those changes.

Whoever corrects a model's worst errors, or drops them as ungradable, raises its score whether or
not the corrections are right. So the score on the original labels always stands beside it.
"""

import pandas as pd

from glaucolab._core.words import counted
from glaucolab.data.dataset import Dataset
from glaucolab.evaluation.metrics import summarize

ORIGINAL = "original_"  # starts the metrics on the labels as they were before a review


def original_metrics(
    predictions: pd.DataFrame, dataset: Dataset, seed: int, dropped: pd.DataFrame | None = None
) -> dict[str, float]:
    """`original_*` and `changed_labels`, or nothing if no review changed a label.

    The index of `predictions` points into `dataset`. `dropped` holds held-out answers for the
    images that the review dropped; without it, `original_lacking` counts those.
    """
    if not dataset.changes:
        return {}
    samples = (dataset.samples[row] for row in predictions.index)
    labels = [sample.change.original if sample.change else sample.label for sample in samples]
    rows = pd.concat([predictions.assign(label=labels), dropped]).dropna(subset="label")
    metrics: dict[str, float] = {"images": len(rows)}
    if len(rows):
        metrics |= summarize(rows.astype({"label": int}), seed)
    if dataset.dropped and dropped is None:
        metrics["lacking"] = len(dataset.dropped)
    return {ORIGINAL + name: value for name, value in metrics.items()} | {
        "changed_labels": len(dataset.changes)
    }


def changed_labels(dataset: Dataset) -> list[str]:
    """A sentence on the labels that a review changed, if there are any. It names no file."""
    if not (changes := dataset.changes):
        return []
    kinds = {
        "to glaucoma": sum(not c.is_dropped and c.original == 0 for c in changes),
        "to normal": sum(not c.is_dropped and c.original == 1 for c in changes),
        "that had none": sum(c.original is None for c in changes),
        "dropped as ungradable": sum(c.is_dropped for c in changes),
        "not graded blind": sum(not c.is_blind for c in changes),
    }
    counts = "; ".join(f"{count:,} {kind}" for kind, count in kinds.items() if count)
    return [
        f"A review changed {counted(len(changes), 'label')} in {dataset.name} ({counts}). That "
        "can flatter the scores, so report those on the original labels too."
    ]
