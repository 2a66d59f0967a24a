"""What the ready model sees in an eye, and its score, as features."""

from collections.abc import Sequence

import numpy as np

from glaucolab.descriptors.base import Descriptor
from glaucolab.descriptors.measurements import examine_frame
from glaucolab.imaging.anatomy.close_up import close_up
from glaucolab.imaging.anatomy.signs import NAMES, read_signs
from glaucolab.imaging.frame import Disc, Frame
from glaucolab.imaging.known import is_known


class Pretrained(Descriptor):
    """The ready model's score, the disc's measurements, and what the model's network sees.

    They are those of the original photograph, whatever the framing, channel and preprocessing.
    The score is in log odds, and `glaucolab.classifiers.Anchored` starts from it.

    Examples
    --------
    >>> from glaucolab.data.demo import demo_eye
    >>> descriptor = Pretrained()
    >>> descriptor.transform([demo_eye(0, glaucoma=True)]).shape
    (1, 727)
    >>> descriptor.get_feature_names_out()[:2].tolist()
    ['ready_score', 'vertical_cdr']
    """

    uses_channel = False
    uses_outline = True
    uses_ready_model = True

    def describe(self, frame: Frame) -> np.ndarray:
        if frame.anatomy and frame.close_up is not None:
            return read_signs(frame.close_up, frame.anatomy.outline)
        seen = examine_frame(frame)
        return read_signs(close_up(seen.photograph, seen.anatomy.outline), seen.anatomy.outline)

    def has_seen(self, photograph: np.ndarray, disc: Disc) -> bool:
        return is_known(photograph, disc)

    def feature_names(self, channels: Sequence[str]) -> list[str]:
        return list(NAMES)
