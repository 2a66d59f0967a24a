"""Several descriptors, side by side."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from glaucolab._core.errors import UserError
from glaucolab.descriptors.base import Descriptor, as_frames
from glaucolab.imaging.frame import Disc, Frame


class Fusion(Descriptor):
    """The features of every part, in order. The `radius` of a part `lbp` is `lbp__radius`."""

    def __init__(self, parts: dict[str, Descriptor]) -> None:
        self.parts = parts

    @classmethod
    def from_options(cls, parts: Mapping[str, Mapping[str, Any]] | None = None) -> Self:
        """Fuse options of the config group `descriptor`, each of which holds its `model`."""
        if not parts:
            raise UserError("The fusion has no parts. List some: descriptor/parts=[zones,lbp].")
        return cls({name: option["model"] for name, option in parts.items()})

    @property
    def uses_channel(self) -> bool:  # type: ignore[override]
        return any(part.uses_channel for part in self.parts.values())

    @property
    def uses_outline(self) -> bool:  # type: ignore[override]
        return any(part.uses_outline for part in self.parts.values())

    @property
    def uses_ready_model(self) -> bool:
        return any(part.uses_ready_model for part in self.parts.values())

    @property
    def requirements(self) -> tuple[str, ...]:  # type: ignore[override]
        needs = (part.requirements for part in self.parts.values())
        return tuple(sorted(set().union(*needs)))

    def has_seen(self, photograph: np.ndarray, disc: Disc) -> bool:
        return any(part.has_seen(photograph, disc) for part in self.parts.values())

    def pinned(self) -> Self:
        """A copy in which every part that has weights has pinned them."""
        return type(self)({name: part.pinned() for name, part in self.parts.items()})

    def describe(self, frame: Frame) -> np.ndarray:
        return self.transform([frame])[0]

    def transform(self, images: Iterable[Frame | np.ndarray]) -> np.ndarray:
        frames = as_frames(images)
        return np.hstack([part.transform(frames) for part in self.parts.values()])

    def feature_names(self, channels: Sequence[str]) -> list[str]:
        return [
            f"{name}__{feature}"
            for name, part in self.parts.items()
            for feature in part.feature_names(channels)
        ]

    def feature_zones(self, channels: Sequence[str]) -> list[str | None]:
        return [zone for part in self.parts.values() for zone in part.feature_zones(channels)]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = super().get_params(deep=False)
        if deep:
            for name, part in self.parts.items():
                params[name] = part
                params |= {f"{name}__{key}": value for key, value in part.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        parts = params.pop("parts", self.parts)
        self.parts = {name: params.pop(name, part) for name, part in parts.items()}
        return super().set_params(**params)
