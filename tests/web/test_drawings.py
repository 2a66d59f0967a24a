"""A side or an hour that is named wrongly sends the clinician to the wrong part of the disc."""

import numpy as np
import pytest

from glaucolab.imaging.anatomy.outlines import Outline
from glaucolab.imaging.hiding import REGIONS
from glaucolab.web.drawings import RimChart
from glaucolab.web.wording import place

ANGLES = np.linspace(0, 2 * np.pi, 180, endpoint=False)
CIRCLE = np.c_[np.sin(ANGLES), -np.cos(ANGLES)]


@pytest.mark.parametrize(
    ("eye", "degrees", "name"), [("right", 300, "Inferotemporal"), ("left", 240, "Inferonasal")]
)
def test_a_notch_at_seven_is_shown_and_named_on_the_right_side(eye, degrees, name):
    notch = np.exp(-(((ANGLES - 7 * np.pi / 6) / 0.2) ** 2))
    chart = RimChart.of(Outline(100 * CIRCLE, (45 + 50 * notch)[:, None] * CIRCLE), eye)
    assert chart.summary.endswith("thinner than the range of normal eyes at 7 o'clock.")
    ((start, end),) = chart.thin
    assert start < degrees < end
    assert (degrees, 7, "") in chart.ticks
    (region,) = (r for r in REGIONS if r.ring == "disc" and r.hours[0] < 7 < r.hours[1])
    assert place(region, eye) == f"{name} disc"


def test_a_usual_rim_is_within_the_range_whichever_eye_it_is():
    assert not RimChart.of(Outline(100 * CIRCLE, 45 * CIRCLE), None).thin
