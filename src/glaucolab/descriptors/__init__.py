"""Descriptors: scikit-learn transformers from images to features.

Each is imported on first use, with only its own libraries.
"""

from glaucolab._core.lazy import on_first_use
from glaucolab.descriptors.base import Descriptor, PlaneDescriptor

_MODULES = {
    "Dinov2": "dinov2",
    "DiscMeasurements": "measurements",
    "Dwt": "wavelets.dwt",
    "Fusion": "fusion",
    "Glcm": "glcm",
    "Hwt": "wavelets.hwt",
    "Lbp": "lbp",
    "Nothing": "nothing",
    "Pretrained": "pretrained",
    "Zones": "zones",
}
__all__ = ["Descriptor", "PlaneDescriptor"]
__all__ += _MODULES
__getattr__ = on_first_use(__name__, _MODULES)


def __dir__() -> list[str]:
    return __all__
