"""One group for each eye, however its copies were altered."""

import cv2
import numpy as np
import pytest

from glaucolab.auditing.groups import find_groups
from glaucolab.auditing.same_eye import search, shortlist
from glaucolab.data import demo
from glaucolab.data.demo import anatomy, demo_eye


def turned(rgb, degrees, zoom=1.0, border=cv2.BORDER_CONSTANT):
    move = cv2.getRotationMatrix2D((len(rgb) / 2,) * 2, degrees, zoom)
    return cv2.warpAffine(np.ascontiguousarray(rgb), move, rgb.shape[:2], borderMode=border)


def noisy(rgb, seed=0):
    return np.random.default_rng(seed).normal(rgb, 12).clip(0, 255)


ALTERATIONS = {
    "mirrored": np.fliplr,
    "flipped": np.flipud,
    "turned": lambda rgb: turned(rgb, 137),
    "turned with reflected corners": lambda rgb: turned(rgb, 40, border=cv2.BORDER_REFLECT),
    "zoomed in": lambda rgb: turned(rgb, 0, 1.5),
    "zoomed out": lambda rgb: turned(rgb, 0, 0.7),
    "gamma": lambda rgb: 255 * (rgb / 255) ** 1.8,
    "channels swapped": lambda rgb: rgb[..., [1, 2, 0]],
    "grey": lambda rgb: rgb.mean(axis=2),
    "clahe": lambda rgb: np.dstack([cv2.createCLAHE(3).apply(plane) for plane in cv2.split(rgb)]),
    "noisy": noisy,
    "all at once": lambda rgb: noisy(turned(rgb[::-1], 250, 1.2) * [0.8, 1.2, 0.6]),
}


@pytest.fixture
def groups(put, load):
    def find(images):
        for number, pixels in enumerate(images):
            put(f"normal/{number:03}.jpg", content=pixels.astype(np.uint8))
        return find_groups(load().samples).groups.tolist()

    return find


@pytest.mark.parametrize("whole", [False, True])
def test_an_altered_copy_joins_its_original(groups, whole):
    eyes = [demo_eye(seed, seed % 2, whole=whole) for seed in range(len(ALTERATIONS))]
    copies = [alter(eye) for alter, eye in zip(ALTERATIONS.values(), eyes, strict=True)]
    assert groups(eyes + copies) == [*range(len(eyes))] * 2


def test_the_bounds_of_a_large_set_lose_no_copy(groups, monkeypatch):
    """As with 100,000 images: sorts are cut into stretches, and few of their pairs are kept."""
    monkeypatch.setattr(shortlist, "STRETCH", 500)
    monkeypatch.setattr(shortlist, "MOST_ALIKE", 60)
    eyes = [demo_eye(seed, seed % 2) for seed in range(6)]
    assert groups(eyes + [turned(eye[::-1], 30, 1.1) for eye in eyes]) == [*range(6)] * 2


def test_close_copies_do_not_take_the_room_of_fainter_ones(groups, monkeypatch):
    """The bound is that of 100,000 images, which the mirror images alone would fill."""
    monkeypatch.setattr(shortlist, "MOST_ALIKE", 5 * 24)
    eyes = [demo_eye(seed, seed % 2) for seed in range(6)]
    eyes += [noisy(turned(eye, 30, 1.15)) for eye in eyes]
    assert groups(eyes + [eye[:, ::-1] for eye in eyes]) == [*range(6)] * 4


def test_a_disc_crop_joins_its_whole_photograph(groups):
    wholes, crops = [], []
    for seed, (reach, alter) in enumerate([(1.5, np.array), (2, np.fliplr), (2.5, np.rot90)]):
        wholes.append(demo_eye(seed, glaucoma=False, size=900, whole=True))
        _, _, radius, centre = anatomy(np.random.default_rng(seed), False, 900, whole=True)
        crops.append(alter(cv2.getRectSubPix(wholes[-1], (int(2 * reach * radius),) * 2, centre)))
    assert groups(wholes + crops) == [0, 1, 2] * 2


def test_a_mirrored_left_eye_is_not_the_right_eye(groups, monkeypatch):
    """Like a patient's eyes, these have the same disc and cup in a mirror, but other vessels."""
    monkeypatch.setattr(demo, "anatomy", lambda _, *rest: anatomy(np.random.default_rng(0), *rest))
    eyes = [demo_eye(seed, glaucoma=True, whole=seed >= 4) for seed in range(8)]
    eyes[1::2] = map(np.fliplr, eyes[1::2])
    assert groups(eyes) == [*range(8)]


def test_many_copies_are_one_group_at_a_linear_cost(groups, monkeypatch):
    """Each half fills its own shortlists, and only a second look joins the two."""
    compared, align = [], search.alignments
    monkeypatch.setattr(search, "alignments", lambda *pair: compared.append(1) or align(*pair))
    eye = demo_eye(0, glaucoma=False)
    halves = eye, turned(eye[::-1], 70, 1.4)
    copies = [noisy(half, seed) for half in halves for seed in range(25)]
    assert groups([*copies, demo_eye(1, glaucoma=False)]) == [0] * 50 + [1]
    assert len(compared) < 11 * 51
