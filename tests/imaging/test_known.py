"""Copies of fingerprinted eyes are recognised, and other eyes are not."""

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from glaucolab._core.source import code_behind
from glaucolab.data.demo import demo_eye
from glaucolab.data.images import decode_image
from glaucolab.imaging import known
from glaucolab.imaging.frame import Disc
from glaucolab.imaging.known import KnownImages, is_known, known_images
from glaucolab.imaging.sighting import glance, sight
from training.known import known as command

CROP, WHOLE = demo_eye(1, glaucoma=True), demo_eye(2, glaucoma=False, size=512, whole=True)
TABLE = KnownImages.of((eye, sight(eye).disc) for eye in (CROP, WHOLE))


def holds(rgb, table=TABLE):
    return table.holds(rgb, glance(rgb).disc)


def jpeg(rgb, quality):
    content = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return decode_image(content.tobytes())


def cropped(rgb, radii):
    disc = sight(rgb).disc
    left, top = (max(0, int(middle - radii * disc.radius)) for middle in (disc.x, disc.y))
    side = int(2.1 * radii * disc.radius)
    return rgb[top : top + side, left : left + side].copy()


@given(
    st.sampled_from([0, 1]),
    st.tuples(st.integers(128, 600), st.integers(128, 600)),
    st.integers(50, 100),
    st.sampled_from([1, -1]),
    st.floats(0.6, 1.5),
)
def test_a_resized_compressed_mirrored_and_retoned_copy_is_known(eye, size, quality, way, gamma):
    copy = cv2.resize([CROP, WHOLE][eye], size, interpolation=cv2.INTER_AREA)[:, ::way]
    assert holds(jpeg((255 * (copy / 255) ** gamma).astype(np.uint8), quality))


def test_a_crop_of_the_disc_and_a_padded_copy_are_known():
    assert all(map(holds, [cropped(CROP, 1.3), cropped(WHOLE, 1.4), cropped(WHOLE, 2.2)]))
    assert holds(np.pad(WHOLE, [(0, 0), (150, 90), (0, 0)]))


def test_other_eyes_in_the_same_field_are_not_even_near():
    others = [demo_eye(seed, False, whole=seed % 2) for seed in range(3, 23)]
    for table in (TABLE, known_images()):
        assert min(table.distance(eye, glance(eye).disc) for eye in others) > 200


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (64, 64)])
@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_picture_is_not_known(shape, level):
    blank = np.full((*shape, 3), level, np.uint8)
    assert not is_known(blank, glance(blank).disc)


def test_the_command_writes_only_sorted_fingerprints_of_the_photographs(put, tmp_path):
    put("a/glaucoma/secret.png", content=CROP)
    put("b/eye.png", content=WHOLE)
    put("b/mask.png", content=np.tri(99, dtype=np.uint8) * 255)
    for name, order in {"one.npz": "ab", "other.npz": "ba"}.items():
        paths = [str(tmp_path / each) for each in (name, *order)]
        CliRunner().invoke(command, ["write", "--out", *paths], catch_exceptions=False)
    content = (tmp_path / "one.npz").read_bytes()
    assert content == (tmp_path / "other.npz").read_bytes()
    table = KnownImages.read(content)
    assert table.wholes.nbytes == table.discs.nbytes == 2 * 72
    assert holds(CROP, table)
    assert holds(WHOLE, table)


def test_the_method_is_still_the_one_that_wrote_the_packaged_file():
    """If this fails, raise METHOD, write the file again, and renew these first 192 bits."""
    table = KnownImages.of([(demo_eye(0, glaucoma=False), Disc(128, 128, 70))])
    then = (
        "e68679fc297fb47fe36ed3663c1d2cc37327ac106ce24c04",
        "e6a2d0fe11bf38e15766b965bfcf87fb31719fd901994083",
    )
    for now, text in zip((table.wholes, table.discs), then, strict=True):
        assert np.bitwise_count(now[0, :3] ^ np.frombuffer(bytes.fromhex(text), "<u8")).sum() < 6


def test_the_fingerprints_travel_with_the_code_that_reads_them():
    assert known.FILE in code_behind(known.__name__).ours
