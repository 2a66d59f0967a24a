"""What the ready model is shown, and what must not move its score.

The limits are shares of how far scores differ among eyes, so any well-trained network meets them.
"""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from glaucolab.data.demo import outlined_demo_eye
from glaucolab.imaging.anatomy.close_up import SIZE, SPAN, close_up
from glaucolab.imaging.anatomy.measurements import measure_outline
from glaucolab.imaging.anatomy.outlines import CUP, RIM, circle_of
from glaucolab.imaging.anatomy.signs import MEASURED, NAMES, network_input, read_signs
from glaucolab.imaging.examination import examine

SIDE = 640


@pytest.fixture(scope="module")
def drawn():
    """Whole photographs, each with the outline that was drawn in it."""
    return [outlined_demo_eye(seed, seed % 2 == 1, SIDE, whole=True) for seed in range(8)]


def signs_of(photograph, outline):
    return read_signs(close_up(photograph, outline), outline)


def score_of(photograph):
    """As the product gets it, with the disc found and outlined anew."""
    seen = examine(np.ascontiguousarray(photograph))
    return signs_of(seen.photograph, seen.anatomy.outline)[0]


def moved(outline, scale=1, shift=0):
    return replace(outline, disc=outline.disc * scale + shift, cup=outline.cup * scale + shift)


def narrower(photograph, outline):
    """Through a narrower field, whose edge lies just beyond the close-up's corners."""
    disc, (y, x) = circle_of(outline.disc), np.ogrid[:SIDE, :SIDE]
    inwards = np.sign(SIDE / 2 - disc.x) * (6 - 1.75 * SPAN) * disc.radius
    return photograph * (np.hypot(x - disc.x - inwards, y - disc.y) < 6 * disc.radius)[..., None]


def off_centre(photograph, outline):
    """A crop that has the disc towards one corner."""
    disc = circle_of(outline.disc)
    left, top = (max(0, round(middle - 1.3 * SPAN * disc.radius)) for middle in (disc.x, disc.y))
    return photograph[top:, left:][: round(5 * disc.radius), : round(5 * disc.radius)]


@pytest.mark.parametrize("side", [300, 1500])
def test_a_close_up_has_the_disc_in_its_middle_at_one_size(side):
    outline = outlined_demo_eye(3, True, 300, whole=True)[1]
    outline = moved(outline, side / 300)
    view = close_up(np.dstack([outline.mask((side, side))] * 3), outline)
    rows, columns = np.nonzero(view[..., 0] > RIM / 2)
    assert (view.shape, view.max()) == ((SIZE, SIZE, 3), CUP)
    assert [rows.mean(), columns.mean()] == pytest.approx([(SIZE - 1) / 2] * 2, abs=0.6)
    assert np.sqrt(len(rows) / np.pi) == pytest.approx(SIZE / 2 / SPAN, abs=0.6)


def test_the_network_is_shown_neither_corners_nor_what_lies_beyond_a_crop(drawn):
    photograph, outline = drawn[0]
    disc = circle_of(outline.disc)
    shown = network_input(close_up(photograph[: round(disc.y + 1.1 * disc.radius)], outline))
    assert not shown[:, -12:].any()
    assert not shown[:, :12, :12].any()
    assert shown[:, :12, SIZE // 2].all()


def test_the_signs_are_the_score_the_measurements_and_what_the_network_sees(drawn):
    photograph, outline = drawn[1]
    signs = dict(zip(NAMES, signs_of(photograph, outline), strict=True))
    measured = measure_outline(outline)
    assert [signs[name] for name in MEASURED] == [getattr(measured, name) for name in MEASURED]


def test_a_left_eye_and_its_mirror_image_have_the_same_signs(drawn):
    for photograph, outline in drawn[:3]:
        view = close_up(photograph, outline)
        mirrored = moved(outline, [-1, 1], [SIDE - 1, 0])
        assert abs(close_up(photograph[:, ::-1], mirrored) - view[:, ::-1].astype(int)).mean() < 0.5
        signs = read_signs(np.ascontiguousarray(view[:, ::-1]), mirrored)
        np.testing.assert_allclose(signs, read_signs(view, outline), atol=5e-3)


def test_nothing_far_from_the_disc_reaches_the_signs(drawn):
    for photograph, outline in drawn[:3]:
        narrowed = signs_of(narrower(photograph, outline), outline)
        np.testing.assert_array_equal(narrowed, signs_of(photograph, outline))


def tinted(*gains):
    return lambda photograph, _: cv2.transform(photograph, np.diag(gains))


CHANGES = {
    "warmer": tinted(1, 0.85, 0.7),
    "colder": tinted(0.75, 1, 1.1),
    "darker": tinted(0.7, 0.7, 0.7),
    "mirrored": lambda photograph, _: photograph[:, ::-1],
    "aimed beside the disc": off_centre,
    "a narrower field": narrower,
}


@pytest.fixture(scope="module")
def scores(drawn):
    return np.array([score_of(photograph) for photograph, _ in drawn])


@pytest.mark.parametrize("change", CHANGES)
def test_the_camera_moves_a_score_far_less_than_the_eye_does(drawn, scores, change):
    shifts = [score_of(CHANGES[change](*each)) for each in drawn] - scores
    assert abs(shifts).mean() < 0.25 * scores.std()
