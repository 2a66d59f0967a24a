"""From PyTorch to the files that OpenCV runs."""

from pathlib import Path

import torch


def export(network: torch.nn.Module, view: tuple[int, int, int], path: Path) -> None:
    """As ONNX for a view of this shape and its mirror image.

    The newer exporter would write in local paths.
    """
    pair = torch.zeros(2, *view)
    torch.onnx.export(network.eval(), (pair,), path, dynamo=False, opset_version=17)
