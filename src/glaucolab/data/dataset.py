"""A labelled set of images. It holds paths and facts, never pixels."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from glaucolab.cache import digest


@dataclass(frozen=True)
class Sample:
    name: str  # the path below the data folder, with forward slashes
    path: Path
    digest: str  # of the file's bytes
    label: int  # 1 for glaucoma
    width: int
    height: int
    file_bytes: int
    is_grey: bool = False
    patient: str | None = None  # unique across sheets; never stored
    mask_path: Path | None = None
    mask_digest: str | None = None
    # The requested sheet columns, and "folder": which of the data folders holds the image.
    columns: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Dataset:
    name: str
    samples: tuple[Sample, ...]  # sorted by name
    excluded: Mapping[str, str] = field(default_factory=dict)  # name -> reason
    notes: tuple[str, ...] = ()  # what was understood, to be shown before work starts

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def names(self) -> list[str]:
        return [sample.name for sample in self.samples]

    @property
    def labels(self) -> np.ndarray:
        return np.array([sample.label for sample in self.samples])

    @property
    def digest(self) -> str:
        """Changes when an image, a mask, a label or a name does, but not when the folder moves."""
        return digest([(s.name, s.digest, s.label, s.mask_digest) for s in self.samples])
