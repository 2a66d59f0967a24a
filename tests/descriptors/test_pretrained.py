"""The ready model as a descriptor. Nothing here depends on how well its network was trained."""

import numpy as np
import pytest

from glaucolab.data.demo import demo_eye
from glaucolab.descriptors import Fusion, Glcm, Pretrained
from glaucolab.imaging import known
from glaucolab.imaging.examination import examine
from glaucolab.imaging.framing import Framing
from glaucolab.model.describer import Describer


@pytest.fixture(scope="module")
def seen():
    return examine(demo_eye(4, glaucoma=True, size=512, whole=True))


@pytest.mark.parametrize(
    ("framing", "preprocess"), [(Framing(), "none"), (Framing(False, 64), "clahe")]
)
def test_it_reads_the_photograph_whatever_the_frame(seen, framing, preprocess):
    describer = Describer(framing, "green", preprocess, Pretrained())
    features = describer.describe([describer.frame(seen.photograph, anatomy=seen.anatomy)])
    np.testing.assert_array_equal(features, Pretrained().transform([seen.photograph]))
    named = dict(zip(describer.feature_names(), features[0], strict=True))
    assert named["vertical_cdr"] == pytest.approx(seen.measurements.vertical_cdr)


def test_it_knows_its_networks_images_also_in_a_fusion(seen, monkeypatch):
    eye = seen.photograph, seen.sighting.disc
    fusion = Fusion({"texture": Glcm(), "ready": Pretrained()})
    assert not fusion.has_seen(*eye)
    monkeypatch.setattr(known, "known_images", lambda: known.KnownImages.of([eye]))
    assert [each.has_seen(*eye) for each in (Pretrained(), fusion, Glcm())] == [True, True, False]


OWN = """
from glaucolab.descriptors import Descriptor
{}

class Own(Descriptor):
    def __init__(self, inner=None):
        self.inner = inner
"""


@pytest.mark.parametrize(
    ("name", "line", "inner", "expected"),
    [
        ("plain", "", Glcm(), False),
        ("importing", "from glaucolab.descriptors import Pretrained", None, True),
        ("starred", "from glaucolab.descriptors import *", None, True),
        ("dotted", "from glaucolab import descriptors; descriptors.Pretrained", None, True),
        ("aliased", "import glaucolab.descriptors as parts; parts.Pretrained", None, True),
        ("spelt_out", "import glaucolab; glaucolab.descriptors.Pretrained", None, True),
        ("other", "import glaucolab; glaucolab.descriptors.Glcm; glaucolab.run", None, False),
        ("wrapping", "", Pretrained(), True),
    ],
)
def test_a_users_descriptor_cannot_use_the_network_unmarked(
    put, monkeypatch, name, line, inner, expected
):
    monkeypatch.syspath_prepend(put(f"{name}.py", content=OWN.format(line)).parent)
    assert __import__(name).Own(inner).uses_ready_model is expected
