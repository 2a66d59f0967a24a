"""Runs the package's small networks."""

from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from glaucolab._core.source import source_of

# OpenCV's networks keep their input, so threads cannot share one. Loading one costs several runs,
# so it is handed on, and does not end with its thread.
_idle: defaultdict[Path, list[cv2.dnn.Net]] = defaultdict(list)


def run_mirrored(network: Path, view: np.ndarray) -> np.ndarray:
    """An ONNX file's outputs for a view and its mirror image, so both eyes are treated alike."""
    try:
        loaded = _idle[network].pop()
    except IndexError:
        loaded = cv2.dnn.readNetFromONNX(np.frombuffer(source_of(network), np.uint8))
    loaded.setInput(np.array([view, view[..., ::-1]]))
    outputs = loaded.forward()
    _idle[network].append(loaded)
    return outputs
