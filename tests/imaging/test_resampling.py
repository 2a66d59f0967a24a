import numpy as np
import pytest
from scipy.ndimage import center_of_mass

from glaucolab.imaging.resampling import window


def stripes(side, cycles):
    """Seen through a sharp lens, which blurs by half a pixel."""
    contrast = 100 * np.exp(-2 * (np.pi * 0.5 * cycles / side) ** 2)
    wave = 128 + contrast * np.sin(2 * np.pi * cycles * (np.arange(side) + 0.5) / side)
    return np.tile(wave.round().astype(np.uint8), (side, 1))


def whole_window(image, size=64):
    middle = (len(image) - 1) / 2
    return window(image, middle, middle, len(image) / 2, size)[:, 4:-4]


@pytest.mark.parametrize("side", [170, 301, 1000])
def test_detail_too_fine_for_the_window_does_not_alias(side):
    assert whole_window(stripes(side, cycles=58)).std() < 3


def test_sharpness_does_not_tell_the_size_of_the_source():
    contrasts = [whole_window(stripes(side, cycles=12)).std() for side in (70, 100, 190, 900)]
    assert max(contrasts) < 1.08 * min(contrasts)


@pytest.mark.parametrize("reach", [20, 90, 400])
def test_the_given_point_lands_in_the_middle(reach):
    y, x = np.ogrid[:1001, :1001]
    spot = np.exp(-((x - 431.3) ** 2 + (y - 520.8) ** 2) / (reach / 4) ** 2).astype(np.float32)
    seen = window(spot, 431.3, 520.8, reach, 64)
    error = (np.array(center_of_mass(seen)) - 31.5) * reach / 32  # in pixels of the source
    assert np.abs(error).max() < 0.1


def test_past_the_edge_the_image_is_mirrored():
    seen = window(stripes(64, cycles=2.3), 63.5, 31.5, 32, 64)
    assert seen.std() > 50
    assert np.array_equal(seen, seen[:, ::-1])
