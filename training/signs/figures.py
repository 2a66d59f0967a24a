"""How the ready model's score becomes a call, how good that is, and what it must not read."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve

from glaucolab._core.ranking import auc
from glaucolab.classifiers import Anchored
from glaucolab.evaluation.metrics import summarize
from glaucolab.imaging.anatomy.close_up import close_up
from glaucolab.imaging.anatomy.signs import read_signs
from glaucolab.imaging.examination import examine
from glaucolab.imaging.frame import Disc
from glaucolab.model.decision import Decision
from glaucolab.report.wording import with_interval
from training.signs.cases import Case

HEADINGS = {"auc": "AUC", "sensitivity": "Sensitivity", "specificity": "Specificity"}
TINTS = {"redder": (1, 0.7, 0.6), "greener": (0.65, 1, 0.8), "bluer": (0.7, 0.8, 1)}


def scored(cases: Sequence[Case], network: Path) -> pd.DataFrame:
    rows = [(c.label, c.group, c.is_answered, c.signs(network)[0]) for c in cases]
    return pd.DataFrame(rows, columns=["label", "group", "is_answered", "score"])


def decision_for(left_out: Sequence[pd.DataFrame]) -> Decision:
    """From scores on sets that their networks had not met, each class of each counting the same.

    So the probability is for a prevalence of a half. The threshold makes the mean sensitivity
    equal to the mean specificity.
    """
    rows = pd.concat(left_out, keys=range(len(left_out)), names=["set"]).query("is_answered")
    weights = 1 / rows.groupby(["set", "label"])["label"].transform("size")
    line = LogisticRegression(C=np.inf).fit(rows[["score"]], rows["label"], weights)
    decision = Decision(line.coef_.item(), line.intercept_.item())
    probabilities = decision.calls_for(rows["score"].to_numpy())["probability"]
    alarms, hits, cuts = roc_curve(rows["label"], probabilities, sample_weight=weights)
    return replace(decision, threshold=round(cuts[np.abs(alarms + hits - 1).argmin()].item(), 2))


def results(scores: pd.DataFrame, decision: Decision) -> dict[str, str]:
    """A row of the card, on the photographs that get an answer; and the AUC if all got one."""
    rows = scores.join(decision.calls_for(scores["score"].to_numpy()))
    answered = summarize(rows.query("is_answered"), seed=0)
    return {
        "Answered": f"{rows['is_answered'].sum():,} of {len(rows):,}",
        **{heading: with_interval(answered, name) for name, heading in HEADINGS.items()},
        "AUC of all": f"{summarize(rows, seed=0)['auc']:.3f}",
    }


def learning_curve(
    cases: Sequence[Case], network: Path, sizes: Sequence[int], draws: int, seed: int
) -> pd.DataFrame:
    """The AUC of `best` on the eyes that it was not trained on, and the ready score's on those."""
    X = np.array([case.signs(network) for case in cases])
    y, groups = np.array([(case.label, case.group) for case in cases]).T
    rng, rows = np.random.default_rng(seed), []
    for size in np.repeat(sizes, draws):
        drawn = np.array([], int)
        while len(set(y[drawn])) < 2:
            drawn = np.argsort(rng.permutation(groups.max() + 1)[groups])[:size]
        rest = ~np.isin(groups, groups[drawn])
        scores = Anchored(anchor=0).fit(X[drawn], y[drawn]).decision_function(X[rest])
        rows.append((size, auc(y[rest], X[rest, 0]), auc(y[rest], scores)))
    table = pd.DataFrame(rows, columns=["images", "ready", "best"]).eval("gain = best - ready")
    return table.groupby("images").agg(
        ready=("ready", "mean"), best=("best", "mean"), least_gain=("gain", "min")
    )


def shifts(rgb: np.ndarray, network: Path) -> dict[str, float]:
    """How far each change that is no sign of disease moves a photograph's score, in log odds."""
    if (disc := examine(rgb).disc) is None:
        return {}

    def score(image: np.ndarray) -> float:
        seen = examine(image)
        outline = seen.anatomy.outline
        return read_signs(close_up(seen.photograph, outline), outline, network)[0]

    plain = score(rgb)
    return {change: score(altered) - plain for change, altered in _alterations(rgb, disc)}


def _alterations(rgb: np.ndarray, disc: Disc) -> Iterator[tuple[str, np.ndarray]]:
    for change, gains in TINTS.items():
        yield change, cv2.transform(rgb, np.diag(gains))
    rows, columns = np.ogrid[: len(rgb), : rgb.shape[1]]
    x, y = (columns - disc.x) / disc.radius, (rows - disc.y) / disc.radius
    for change, room in ("aimed beside the disc", 3), ("the field's edge by the disc", 1.3):
        # A field of 8 disc radii, which ends `room` radii from the disc's centre.
        inwards = np.sign(rgb.shape[1] / 2 - disc.x) or 1
        yield change, rgb * (np.hypot(x - inwards * (8 - room), y) < 8)[..., None]
