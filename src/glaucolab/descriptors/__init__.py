"""Descriptors: scikit-learn transformers from images to features."""

from glaucolab.descriptors.base import Descriptor, PlaneDescriptor

__all__ = ["Descriptor", "PlaneDescriptor"]
