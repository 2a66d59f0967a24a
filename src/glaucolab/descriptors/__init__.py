"""Descriptors: scikit-learn transformers from images to features.

Each is imported on first use, with only its own libraries.
"""

from glaucolab.descriptors.base import Descriptor, PlaneDescriptor
from glaucolab.lazy import on_first_use

_MODULES = {
    name: name.lower() for name in ("Dinov2", "Dwt", "Fusion", "Glcm", "Hwt", "Lbp", "Zones")
}
__all__ = ["Descriptor", "PlaneDescriptor"]
__all__ += _MODULES
__getattr__ = on_first_use(__name__, _MODULES)
