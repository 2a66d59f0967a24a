"""The ready model's network."""

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from glaucolab.imaging.anatomy.close_up import SIZE, SPAN
from glaucolab.imaging.anatomy.signs import RINGS

PRETRAINED = "timm/convnext_atto.d2_in1k"  # Apache-2.0
REVISION = "435c0a8d02d5b872e90c8cde36887465982cb399"
BLOCKS = (2, 2, 6)  # in each of the stages that are kept
NECK = 256
Weights = dict[str, Tensor]


class Network(nn.Module):
    """From close-ups to the log odds of glaucoma, followed by what its later stages see.

    Its trunk is the first three stages of ImageNet's smallest ConvNeXt. They are built here from
    their weights, since timm would also need a torchvision that matches PyTorch. Within it, maps
    have their channels last.
    """

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        self.trunk = nn.Sequential(*(_stage(weights, stage) for stage in range(len(BLOCKS))))
        width = len(weights["stages.2.downsample.1.bias"])
        layers = nn.Conv2d(width, NECK, 1, bias=False), nn.BatchNorm2d(NECK), nn.ReLU()
        self.neck = nn.Sequential(*layers)
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(NECK, 1))
        self.rings = _rings(SIZE // 8), _rings(SIZE // 16)

    def forward(self, views: Tensor) -> Tensor:
        fine = self.trunk[:2](views.permute(0, 2, 3, 1))
        coarse = self.trunk[2](fine)
        log_odds = self.head(self.neck(coarse.permute(0, 3, 1, 2)).mean((2, 3)))
        if self.training:
            return log_odds
        pairs = zip(self.rings, (fine, coarse), strict=True)
        return torch.cat([log_odds, *((r @ maps.flatten(1, 2)).flatten(1) for r, maps in pairs)], 1)


def pretrained_network() -> Network:
    return Network(load_file(hf_hub_download(PRETRAINED, "model.safetensors", revision=REVISION)))


class Block(nn.Sequential):
    """ConvNeXt's residual block."""

    def __init__(self, weights: Weights, name: str) -> None:
        super().__init__(
            Convolution(weights, f"{name}.conv_dw"),
            _norm(weights, f"{name}.norm"),
            _linear(weights, f"{name}.mlp.fc1"),
            nn.GELU(),
            _linear(weights, f"{name}.mlp.fc2"),
        )
        self.scale = nn.Parameter(weights[f"{name}.gamma"].clone())

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.scale * super().forward(maps)


class Convolution(nn.Conv2d):
    """Of each map by itself, or else of all maps in patches that do not overlap."""

    def __init__(self, weights: Weights, name: str) -> None:
        outputs, inputs, kernel, _ = weights[f"{name}.weight"].shape
        if inputs == 1:
            super().__init__(outputs, outputs, kernel, padding=kernel // 2, groups=outputs)
        else:
            super().__init__(inputs, outputs, kernel, stride=kernel)
        _load(self, weights, name)

    def forward(self, maps: Tensor) -> Tensor:
        return super().forward(maps.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


def _rings(cells: int) -> Tensor:
    """A row for each ring, which averages its cells of a square map."""
    radii = np.hypot(*np.indices((cells, cells)) - (cells - 1) / 2).ravel() * 2 * SPAN / cells
    members = np.digitize(radii, list(RINGS.values())) == np.arange(len(RINGS))[:, None]
    return torch.tensor(members / members.sum(axis=1, keepdims=True), dtype=torch.float32)


def _stage(weights: Weights, stage: int) -> nn.Module:
    name = f"stages.{stage}"
    entry = (
        [_norm(weights, f"{name}.downsample.0"), Convolution(weights, f"{name}.downsample.1")]
        if stage
        else [Convolution(weights, "stem.0"), _norm(weights, "stem.1")]
    )
    blocks = (Block(weights, f"{name}.blocks.{index}") for index in range(BLOCKS[stage]))
    return nn.Sequential(*entry, *blocks)


def _norm(weights: Weights, name: str) -> nn.Module:
    return _load(nn.LayerNorm(len(weights[f"{name}.weight"]), eps=1e-6), weights, name)


def _linear(weights: Weights, name: str) -> nn.Module:
    outputs, inputs, _, _ = weights[f"{name}.weight"].shape
    return _load(nn.Linear(inputs, outputs), weights, name)


def _load(layer: nn.Module, weights: Weights, name: str) -> nn.Module:
    own = layer.state_dict().items()
    layer.load_state_dict({key: weights[f"{name}.{key}"].view_as(value) for key, value in own})
    return layer
