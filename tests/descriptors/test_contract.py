"""What every descriptor in conf/descriptor promises."""

from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest
from hydra import compose, initialize_config_module
from hydra.utils import instantiate
from omegaconf import OmegaConf
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from glaucolab.imaging.frame import Frame
from glaucolab.imaging.planes import CHANNELS, PREPROCESSING, channel_names

pytestmark = pytest.mark.filterwarnings("error")

SIDE = 64
MASK = np.hypot(*(np.indices((SIDE, SIDE)) - SIDE / 2)) < SIDE / 3


def options():
    for path in sorted((files("glaucolab.conf") / "descriptor").glob("*.yaml")):
        if path.stem == "none":  # It promises to describe nothing.
            continue
        with initialize_config_module("glaucolab.conf", version_base=None):
            config = compose(overrides=["+classifier=svm", f"+descriptor={path.stem}"]).descriptor
        needs_download = "dinov2" in OmegaConf.to_yaml(config).lower()
        yield pytest.param(config, id=path.stem, marks=[pytest.mark.system] * needs_download)


@pytest.fixture(params=list(options()))
def descriptor(request):
    return instantiate(request.param.model, _convert_="all")


def noise(seed):
    return np.random.default_rng(seed).integers(256, size=(SIDE, SIDE, 3), dtype=np.uint8)


@pytest.mark.parametrize("channel", CHANNELS)
def test_every_column_has_a_name_of_its_own(descriptor, channel):
    features = descriptor.transform([Frame(noise(seed), channel=channel) for seed in range(2)])
    names = descriptor.get_feature_names_out(channel_names(channel))
    assert features.dtype == np.float32
    assert features.shape == (2, len(names)) == (2, len(set(names)))
    assert (features[0] != features[1]).any()


def test_only_the_ready_models_own_descriptor_is_marked_as_using_it(descriptor):
    assert descriptor.uses_ready_model == (type(descriptor).__name__ == "Pretrained")


def test_a_row_depends_on_its_image_alone(descriptor):
    images = [noise(seed) for seed in range(3)]
    together = descriptor.fit_transform(images)
    alone = clone(descriptor).transform([Frame(images[1])])
    np.testing.assert_allclose(alone[0], together[1], rtol=1e-4, atol=1e-4)
    assert (images[1] == noise(1)).all()


@pytest.mark.parametrize("preprocess", PREPROCESSING)
def test_pixels_outside_the_mask_have_no_influence(descriptor, preprocess):
    frame = Frame(noise(0), MASK, preprocess=preprocess)
    repainted = replace(frame, rgb=np.where(MASK[..., np.newaxis], noise(0), noise(1)))
    assert (descriptor.transform([frame]) == descriptor.transform([repainted])).all()


@pytest.mark.parametrize("preprocess", PREPROCESSING)
def test_flat_images_and_tiny_masks_give_numbers(descriptor, preprocess):
    one_pixel = np.pad([[True]], (0, SIDE - 1))
    images = [np.full_like(noise(0), level) for level in (0, 131, 255)] + [noise(0)]
    masks = [None, MASK, one_pixel]
    frames = [Frame(image, mask, preprocess=preprocess) for image in images for mask in masks]
    assert np.isfinite(descriptor.transform(frames)).all()


def test_memory_layout_does_not_matter(descriptor):
    views = noise(0)[::-1, :, ::-1], np.asfortranarray(MASK)
    copies = [view.copy(order="C") for view in views]
    assert (descriptor.transform([Frame(*views)]) == descriptor.transform([Frame(*copies)])).all()


def test_it_learns_from_plain_arrays_in_a_pipeline(descriptor):
    discs = [np.where(MASK[..., np.newaxis], np.uint8(200), noise(seed) // 8) for seed in range(5)]
    images = [image for seed in range(5) for image in (noise(seed), discs[seed])]
    pipeline = make_pipeline(descriptor, StandardScaler(), SVC(kernel="linear"))
    # A network that knows only eyes need not see a likeness among other pictures.
    asked = images[:2] if descriptor.uses_ready_model else images[8:]
    assert list(pipeline.fit(images[:8], [0, 1] * 4).predict(asked)) == [0, 1]
    assert len(pipeline[:-1].get_feature_names_out()) == pipeline[-1].n_features_in_
