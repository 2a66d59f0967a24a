"""The numbers of `glaucolab measure`, as features."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import cv2
import numpy as np

from glaucolab.descriptors.base import Descriptor
from glaucolab.imaging.anatomy.measurements import measure_outline
from glaucolab.imaging.examination import Examination, examine
from glaucolab.imaging.frame import Frame
from glaucolab.imaging.planes import planes

# Not the disc's place or its size in pixels, which tell the camera and where it was aimed.
FEATURES = (
    *("vertical_cdr", "horizontal_cdr", "area_cdr"),
    *("rim_inferior", "rim_superior", "rim_nasal", "rim_temporal", "rim_narrowest"),
)


class DiscMeasurements(Descriptor):
    """The cup-to-disc ratios and the rim's widths, named as the columns of `measure`.

    They are those of the original photograph, whatever the framing, channel and preprocessing.
    Where the side is unknown, the nasal and the temporal rim both get the mean of the two.

    Examples
    --------
    >>> from glaucolab.data.demo import demo_eye
    >>> descriptor = DiscMeasurements()
    >>> descriptor.transform([demo_eye(0, glaucoma=True)]).shape
    (1, 8)
    >>> descriptor.get_feature_names_out()[0]
    'vertical_cdr'
    """

    uses_channel = False
    uses_outline = True

    def describe(self, frame: Frame) -> np.ndarray:
        anatomy = frame.anatomy or examine_frame(frame).anatomy
        values = asdict(measure_outline(anatomy.outline, anatomy.eye or "left"))
        if anatomy.eye is None:
            mean = (values["rim_nasal"] + values["rim_temporal"]) / 2
            values |= {"rim_nasal": mean, "rim_temporal": mean}
        return np.array([values[name] for name in FEATURES])

    def feature_names(self, channels: Sequence[str]) -> list[str]:
        return list(FEATURES)


def examine_frame(frame: Frame) -> Examination:
    """A frame that a caller made, as of a plain array, is itself the photograph."""
    colours = planes(replace(frame, channel="rgb", preprocess="none"))
    return examine(cv2.merge(list(colours)).astype(np.uint8))
