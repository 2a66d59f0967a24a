"""Descriptors: scikit-learn transformers from images to features."""

from glaucolab.descriptors.base import Descriptor, PlaneDescriptor
from glaucolab.descriptors.dinov2 import Dinov2
from glaucolab.descriptors.fusion import Fusion
from glaucolab.descriptors.zones import Zones

__all__ = ["Descriptor", "Dinov2", "Fusion", "PlaneDescriptor", "Zones"]
