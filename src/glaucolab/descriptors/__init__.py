"""Descriptors: scikit-learn transformers from images to features."""

from glaucolab.descriptors.base import Descriptor, PlaneDescriptor
from glaucolab.descriptors.dinov2 import Dinov2
from glaucolab.descriptors.dwt import Dwt
from glaucolab.descriptors.fusion import Fusion
from glaucolab.descriptors.glcm import Glcm
from glaucolab.descriptors.hwt import Hwt
from glaucolab.descriptors.lbp import Lbp
from glaucolab.descriptors.zones import Zones

__all__ = [
    "Descriptor",
    "Dinov2",
    "Dwt",
    "Fusion",
    "Glcm",
    "Hwt",
    "Lbp",
    "PlaneDescriptor",
    "Zones",
]
