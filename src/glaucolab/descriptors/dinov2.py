"""Features of a frozen DINOv2 vision transformer (Oquab et al. 2023)."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from sklearn.base import clone

from glaucolab.descriptors.base import Descriptor
from glaucolab.descriptors.dinov2_weights import REQUIREMENTS, checksum_of, load_network, locate
from glaucolab.imaging.frame import Frame
from glaucolab.imaging.planes import planes


class Dinov2(Descriptor):
    """The class token and the mean patch. `weights` is a name on Hugging Face, or a folder."""

    uses_channel = False
    requirements = REQUIREMENTS

    def __init__(
        self,
        weights: str = "facebook/dinov2-small",
        size: int = 224,
        revision: str | None = None,
        checksum: str | None = None,
    ) -> None:
        self.weights = weights
        self.size = size
        self.revision = revision
        self.checksum = checksum

    def pinned(self) -> Self:
        """A copy that accepts no weights but those that this one uses today."""
        folder = locate(self.weights, self.revision)
        # The hub's cache names each folder after its commit.
        place = (
            {"weights": str(folder)} if Path(self.weights).is_dir() else {"revision": folder.name}
        )
        return clone(self).set_params(checksum=self.checksum or checksum_of(folder), **place)

    def describe(self, frame: Frame) -> np.ndarray:
        network = self._network()
        import torch

        torch.set_num_threads(1)
        rgb = np.dstack(list(planes(replace(frame, channel="rgb")))).astype(np.float32)
        rgb = cv2.resize(rgb, (self.size, self.size), interpolation=cv2.INTER_AREA)
        rgb = (rgb - rgb.mean((0, 1))) / (rgb.std((0, 1)) + 1)
        with torch.inference_mode():
            tokens = network(torch.from_numpy(rgb).permute(2, 0, 1)[None].to(network.device))[0][0]
            return torch.cat([tokens[0], tokens[1:].mean(0)]).cpu().numpy()

    def _network(self) -> Any:
        return load_network(self.weights, self.revision, self.checksum)
