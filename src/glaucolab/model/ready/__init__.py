"""The ready model: the packaged network, and the few numbers that make a model of it.

`training/signs/numbers.py` writes those numbers. docs/model-format.md says what they are.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from glaucolab.imaging.anatomy.signs import read_signs
from glaucolab.imaging.frame import Frame
from glaucolab.imaging.framing import Framing
from glaucolab.imaging.known import is_known
from glaucolab.model.decision import Decision
from glaucolab.model.describer import Describer
from glaucolab.model.novelty import Novelty
from glaucolab.model.trained import TrainedModel

NUMBERS = Path(__file__).with_name("numbers.json")


class NoFraming(Framing):
    """The network reads only the close-up, and a frame would add a fifteenth to the time."""

    def frame(self, *photograph: object, **known: object) -> Frame:
        return Frame(np.empty((0, 0, 3), np.uint8))


class Signs:
    """What `Pretrained` gives, without being an estimator, which would load scikit-learn."""

    uses_outline = uses_ready_model = True
    has_seen = staticmethod(is_known)

    def transform(self, frames: Sequence[Frame]) -> np.ndarray:
        rows = []
        for frame in frames:
            assert frame.anatomy
            assert frame.close_up is not None
            rows.append(read_signs(frame.close_up, frame.anatomy.outline))
        return np.array(rows, np.float32)


class OwnScore:
    """The classifier. It has nothing to learn: the first sign is the score, in log odds."""

    def decision_function(self, signs: np.ndarray) -> np.ndarray:
        return signs[:, 0]


def read_numbers() -> dict[str, Any]:
    return dict(json.loads(NUMBERS.read_bytes()))


def ready_model(numbers: Mapping[str, Any]) -> TrainedModel:
    """The model that these numbers make of the packaged network."""
    return TrainedModel(
        Describer(NoFraming(), "rgb", "none", cast(Any, Signs())),
        OwnScore(),
        Decision(**numbers["decision"]),
        Novelty.of(numbers["novelty"]),
        Novelty.of(numbers["camera"]),
        expects_colour=True,
    )
