"""What moved one eye's score: each region is hidden in turn, and the model is asked again.

It needs only a model's answers for image files, so it works for any model, in any process.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import pandas as pd

from glaucolab._core.errors import UserError
from glaucolab._core.parallel import batches, cores
from glaucolab.imaging.anatomy.outlines import Outline, circle_of
from glaucolab.imaging.examination import PROBLEMS, Examination
from glaucolab.imaging.hiding import Hider, Region
from glaucolab.model.storage.runtime.correction import to_log_odds

LARGEST = 2400  # pixels a side; a larger photograph is explained at this size
SMALLEST_DISC = 0.01  # of the longer side; the work grows with the square of its inverse
MARKED = 1 / 3  # of the largest effect; regions with this much, in its direction, are marked

Scorer = Callable[[Sequence[bytes]], pd.DataFrame]  # gives `probability` and `status` for each file


@dataclass(frozen=True)
class Evidence:
    """What hiding parts of one photograph does to its score.

    Attributes
    ----------
    probability
        With nothing hidden.
    effects
        How far the log odds fall when a region is hidden. Above 0, it speaks for glaucoma.
    unanswered
        The regions without which the model gives no answer. They have no effect.
    marked
        The regions with the largest effects, all in one direction.
    without_marked, without_rest
        The probability with those hidden together, and with all the others hidden. NaN if the
        model then gives no answer.
    """

    probability: float
    effects: Mapping[Region, float]
    unanswered: Sequence[Region]
    marked: Sequence[Region]
    without_marked: float
    without_rest: float

    @property
    def is_faithful(self) -> bool:
        """Whether hiding the marked regions moves the score their way, more than the rest do."""
        odds = to_log_odds(np.array([self.without_marked, self.without_rest, self.probability]))
        marked, rest = (odds[2] - odds[:2]) * np.sign(sum(self.effects[r] for r in self.marked))
        return bool(marked > abs(rest))


def evidence_for(seen: Examination, score: Scorer) -> Evidence:
    """Ask a model about a photograph with each region hidden: at most 28 predictions.

    Parameters
    ----------
    seen
        The examination of the photograph.
    score
        The model.

    Returns
    -------
    Evidence

    Raises
    ------
    UserError
        If the photograph shows no disc, or the model gives it no answer.
    """
    rgb, outline = seen.photograph, seen.anatomy.outline
    if not seen.disc or circle_of(outline.disc).radius < SMALLEST_DISC * max(rgb.shape):
        raise UserError("The regions lie around the optic disc, and none was found in this image.")
    if (scale := LARGEST / max(rgb.shape)) < 1:
        rgb = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        outline = Outline(outline.disc * scale, outline.cup * scale)
    whole = score([_file(rgb)]).iloc[0]
    if pd.isna(whole["probability"]):
        raise UserError(f"The model gives this image no answer to explain: {whole['status']}.")
    hider, probability = Hider(rgb, outline, seen.eye), float(whole["probability"])

    def hiding(choices: Sequence[Sequence[Region]]) -> np.ndarray:
        files = ([_file(hider.without(c)) for c in part] for part in batches(choices, 2 * cores()))
        rows = pd.concat(map(score, files))
        is_spoilt = rows["status"].isin(set(PROBLEMS) - {whole["status"]})
        return rows["probability"].astype(float).mask(is_spoilt).to_numpy()

    falls = to_log_odds(np.array(probability)) - to_log_odds(hiding([[r] for r in hider.regions]))
    effects = {r: float(fall) for r, fall in zip(hider.regions, falls, strict=True) if fall == fall}
    largest = max(effects.values(), key=abs, default=0)
    marked = [region for region in effects if largest and effects[region] / largest >= MARKED]
    rest = [region for region in effects if region not in marked]
    unanswered = [region for region in hider.regions if region not in effects]
    return Evidence(probability, effects, unanswered, marked, *hiding([marked, rest]).tolist())


def _file(rgb: np.ndarray) -> bytes:
    """As PPM, which loses nothing and costs nothing to write or to read."""
    return b"P6 %d %d 255\n" % rgb.shape[1::-1] + np.ascontiguousarray(rgb).data
