"""Features of a frozen DINOv2 vision transformer (Oquab et al. 2023)."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from glaucolab.descriptors.base import Descriptor, as_frames
from glaucolab.descriptors.dinov2_weights import REQUIREMENTS, checksum_of, load_network, locate
from glaucolab.descriptors.laterality import SPAN, as_left_eye
from glaucolab.descriptors.zones_layout import DISC, Layout, zone_weights
from glaucolab.errors import UserError
from glaucolab.imaging.frame import Frame
from glaucolab.imaging.resampling import resize

VIEWS = ("natural", "standardised")
CUP = Layout(SPAN, {"cup": 0.0}, (-1.0, 0.7), {"whole": 0}, np.inf)
RINGS = Layout(SPAN, {"rim": 0.75, "margin": 1.3}, (0.3, 3.0), DISC.sectors, DISC.sector_width)
POOLS = ("class token", *CUP.zones, *RINGS.zones)
SIZES = range(56, 1037, 14)  # whole numbers of patches
GPU_BATCH = 16

_IMAGENET_MEAN = np.array([123.675, 116.28, 103.53], np.float32)
_IMAGENET_DEVIATION = np.array([58.395, 57.12, 57.375], np.float32)


class Dinov2(Descriptor):
    """A block for each view and layer: the class token, and the mean patch in each of nine zones.

    The network sees every frame twice: in its natural colours, and with each colour standardised,
    which hides much of the camera. Layers past the last of `layers` are never run.

    Parameters
    ----------
    weights
        A name on Hugging Face, or a folder with config.json and model.safetensors.
    size
        The side, in pixels, of what the network sees. A multiple of 14.
    layers
        The layers that are read, from 1.
    revision, checksum
        The commit on Hugging Face, and the hash that the files must have. `pinned` sets both.
    """

    uses_channel = False
    requirements = REQUIREMENTS

    def __init__(
        self,
        weights: str = "facebook/dinov2-small",
        size: int = 196,
        layers: Sequence[int] = (4, 6, 8),
        revision: str | None = None,
        checksum: str | None = None,
    ) -> None:
        self.weights = weights
        self.size = size
        self.layers = layers
        self.revision = revision
        self.checksum = checksum

    def pinned(self) -> Self:
        """A copy that accepts no weights but those that this one uses today."""
        folder = locate(self.weights, self.revision)
        pinned = clone(self).set_params(checksum=self.checksum or checksum_of(folder))
        if Path(self.weights).is_dir():
            return pinned.set_params(weights=str(folder))
        return pinned.set_params(revision=folder.name)  # The hub's cache names it by its commit.

    def describe(self, frame: Frame) -> np.ndarray:
        """On a CPU each frame is a batch, on one thread, so its neighbours cannot change a bit."""
        return self._embed([frame])[0]

    def transform(self, images: Iterable[Frame | np.ndarray]) -> np.ndarray:
        if self._network().device.type == "cpu":
            return super().transform(images)
        frames = as_frames(images)
        starts = range(0, len(frames), GPU_BATCH)
        return np.vstack([self._embed(frames[start : start + GPU_BATCH]) for start in starts])

    def feature_names(self, channels: Sequence[str]) -> list[str]:
        units = range(self._network().config.hidden_size)
        return [
            f"{pool}, {view} view, layer {layer}, unit {unit}"
            for view, layer, pool, unit in product(VIEWS, self._layers(), POOLS, units)
        ]

    def block_widths(self) -> list[int]:
        return [len(POOLS) * self._network().config.hidden_size] * len(VIEWS) * len(self._layers())

    def _embed(self, frames: Sequence[Frame]) -> np.ndarray:
        network = self._network()
        import torch

        torch.set_num_threads(1)  # The caller shares out the cores.
        views = np.concatenate([_views(frame, self.size) for frame in frames])
        pooling = torch.tensor(_pooling(self.size // network.config.patch_size))
        layers, read = self._layers(), []
        with torch.inference_mode():
            tokens = network.embeddings(torch.from_numpy(views).to(network.device))
            for number, layer in enumerate(network.encoder.layer[: layers[-1]], start=1):
                tokens = layer(tokens)
                if number in layers:
                    normalised = torch.nn.functional.layer_norm(tokens, tokens.shape[-1:])
                    read.append(pooling.to(network.device) @ normalised)
            return torch.stack(read, dim=1).reshape(len(frames), -1).cpu().numpy()

    def _layers(self) -> list[int]:
        return sorted(set(self.layers))

    def _network(self) -> Any:
        if not isinstance(self.size, int | np.integer) or self.size not in SIZES:
            wanted = f"a multiple of 14 from {SIZES[0]} to {SIZES[-1]}"
            raise UserError(f"Dinov2 has size={self.size!r}. Use {wanted}.")
        network = load_network(self.weights, self.revision, self.checksum)
        depth = network.config.num_hidden_layers
        is_list = isinstance(self.layers, Sequence) and len(self.layers) > 0
        if not is_list or not all(layer in range(1, depth + 1) for layer in self.layers):
            raise UserError(f"Dinov2 has layers={self.layers!r}. List layers from 1 to {depth}.")
        return network


def _views(frame: Frame, size: int) -> np.ndarray:
    """The frame as each of `VIEWS` shows it: (views, colours, size, size)."""
    rgb = resize(as_left_eye(frame).rgb, size)
    natural = (rgb - _IMAGENET_MEAN) / _IMAGENET_DEVIATION
    mean, deviation = rgb.mean((0, 1), dtype=float), rgb.std((0, 1), dtype=float)
    standardised = (rgb - mean) / (deviation + 1.3)  # Rounding noise on flat ground stays small.
    return np.array([natural, standardised], np.float32).transpose(0, 3, 1, 2)


@cache
def _pooling(patches: int) -> np.ndarray:
    """The matrix from the tokens, the class token first, to `POOLS`."""
    zones = np.hstack([zone_weights(CUP, patches), zone_weights(RINGS, patches)])
    pooling = np.pad(zones.T, ((1, 0), (1, 0)))
    pooling[0, 0] = 1
    return pooling
