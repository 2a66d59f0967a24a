"""The signs of glaucoma in one eye: what a small network sees in its disc, and what is measured.

This is the ready model's score. The folder `training` makes the network.
"""

from pathlib import Path

import numpy as np

from glaucolab.imaging.anatomy.close_up import SIZE
from glaucolab.imaging.anatomy.measurements import measure_outline
from glaucolab.imaging.anatomy.networks import run_mirrored
from glaucolab.imaging.anatomy.outlines import Outline, standardised

NETWORK = Path(__file__).with_name("signs.onnx")
MEASURED = (
    *("vertical_cdr", "horizontal_cdr", "area_cdr"),
    *("rim_inferior", "rim_superior", "rim_narrowest"),
)
RINGS = {"cup": 0.6, "rim": 1.05, "margin": 1.5}  # where each ends, in disc radii
MAPS = {"fine": 80, "coarse": 160}  # how many the network's second and third stage have
NAMES = (
    *("ready_score", *MEASURED),
    *(f"{ring}_{stage}_{n}" for stage in MAPS for ring in RINGS for n in range(MAPS[stage])),
)

# The ratio's part in the score, in log odds. It carries over to cameras that mislead the network.
RATIO_WEIGHT = 6.0
EVEN_RATIO = 0.57

_OFFSETS = np.indices((SIZE, SIZE)) - (SIZE - 1) / 2
_ROUND = (np.hypot(*_OFFSETS) < SIZE / 2 + 2).astype(np.float32)


def read_signs(close_up: np.ndarray, outline: Outline, network: Path = NETWORK) -> np.ndarray:
    """The numbers that `NAMES` names. The first is the log odds of glaucoma.

    The measurements follow it, and then the mean of each of the network's maps in each ring.

    Parameters
    ----------
    close_up
        What `close_up` gives for this outline.
    outline
        The disc and the cup.
    network
        An ONNX file from `python -m training signs`, in place of the packaged one.
    """
    outputs = run_mirrored(network, network_input(close_up)).mean(axis=0)
    measured = measure_outline(outline)
    score = outputs[0] + RATIO_WEIGHT * (measured.vertical_cdr - EVEN_RATIO)
    return np.r_[score, [getattr(measured, name) for name in MEASURED], outputs[1:]]


def network_input(close_up: np.ndarray) -> np.ndarray:
    """Without tint and exposure, and without the corners, where the field's edge would show."""
    return standardised(close_up) * _ROUND
