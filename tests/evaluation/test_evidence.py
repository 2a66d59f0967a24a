from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from glaucolab._core.errors import UserError
from glaucolab.data.demo import demo_eye
from glaucolab.data.images import decode_image
from glaucolab.evaluation.evidence import evidence_for
from glaucolab.imaging.examination import BLURRED, examine
from glaucolab.imaging.hiding import Hider


def model_of(log_odds, status=lambda rgb: "ok"):
    def score(files):
        images = list(map(decode_image, files))
        probabilities = [expit(log_odds(rgb)) for rgb in images]
        return pd.DataFrame({"probability": probabilities, "status": map(status, images)})

    return score


def by_the_cup(rgb):
    return 15 * (examine(rgb).measurements.area_cdr - 0.45)


@pytest.mark.parametrize(("hour", "distance"), [(1.5, 0.7), (6, 1.45), (9, 3)])
def test_the_map_marks_the_one_place_that_a_model_looks_at(hour, distance):
    rgb = demo_eye(0, glaucoma=False, size=384, whole=True)
    disc, angle = examine(rgb).disc, hour * np.pi / 6
    x, y = np.rint([disc.x, disc.y] + distance * disc.radius * np.r_[np.sin(angle), -np.cos(angle)])
    cv2.circle(rgb, (int(x), int(y)), round(disc.radius / 8), (255, 255, 255), cv2.FILLED)
    found = evidence_for(examine(rgb), model_of(lambda rgb: rgb[int(y), int(x), 2] / 50))
    (region,) = found.marked
    assert region.hours[0] < hour < region.hours[1]
    assert region.radii[0] < distance < region.radii[1]
    assert found.effects[region] > 1
    assert found.is_faithful


def test_hiding_what_is_marked_moves_the_score_more_than_hiding_the_rest():
    seen = examine(demo_eye(3, glaucoma=True))
    found = evidence_for(seen, model_of(by_the_cup))
    assert found.without_marked < 0.5 < found.without_rest
    assert {region.ring for region in found.marked} == {"disc"}
    assert found.is_faithful
    swapped = replace(found, without_marked=found.without_rest, without_rest=found.without_marked)
    assert not swapped.is_faithful


@pytest.mark.parametrize("seed", range(6))
def test_hiding_neither_looks_like_disease_nor_spoils_the_photograph(seed):
    seen = examine(demo_eye(seed, glaucoma=seed % 2 == 1, size=512, whole=seed > 3))
    hider = Hider(seen.photograph, seen.anatomy.outline, seen.eye)
    assert np.array_equal(hider.without([]), seen.photograph)
    for regions in hider.regions, hider.regions[1::4]:
        hidden = examine(hider.without(regions))
        assert hidden.problem is None
        assert hidden.quality > seen.quality - 0.1
        assert hidden.measurements.vertical_cdr < max(seen.measurements.vertical_cdr + 0.02, 0.5)


def test_a_region_without_which_the_photograph_is_refused_is_no_evidence():
    rgb = demo_eye(3, glaucoma=True)
    seen = examine(rgb)
    spot = round(seen.disc.y - 0.7 * seen.disc.radius), round(seen.disc.x - 0.1 * seen.disc.radius)

    def is_hidden(other):
        return bool((other[spot] != rgb[spot]).any())

    found = evidence_for(seen, model_of(is_hidden, lambda x: BLURRED if is_hidden(x) else "ok"))
    assert found.unanswered
    assert not found.marked


def test_an_image_without_a_disc_has_no_evidence_though_a_fold_gave_it_an_answer():
    with pytest.raises(UserError, match="none was found in this image"):
        evidence_for(examine(np.zeros((40, 40, 3), np.uint8)), model_of(lambda rgb: 1))
