"""The half of a model that learns nothing: from pixels to features."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from glaucolab.imaging.anatomy.close_up import close_up
from glaucolab.imaging.examination import Anatomy
from glaucolab.imaging.frame import Frame
from glaucolab.imaging.framing import Framing
from glaucolab.imaging.planes import channel_names
from glaucolab.imaging.sighting import Sighting

if TYPE_CHECKING:
    from glaucolab.descriptors.base import Descriptor

# Images are described in batches of this many, which bounds memory and feeds a GPU.
BATCH = 16


@dataclass(frozen=True)
class Describer:
    framing: Framing
    channel: str
    preprocess: str
    descriptor: "Descriptor"

    @property
    def uses_outline(self) -> bool:
        """Whether the features of an image without masks rest on the outline found in it."""
        return self.descriptor.uses_outline or self.framing.disc_mask

    def frame(
        self,
        rgb: np.ndarray,
        mask: np.ndarray | None = None,
        sighting: Sighting | None = None,
        anatomy: Anatomy | None = None,
    ) -> Frame:
        """A photograph's frame. Give its `anatomy` if `uses_outline`; a `sighting` saves time."""
        if anatomy is None:
            return self.framing.frame(rgb, mask, sighting)
        frame = self.framing.frame(rgb, mask, anatomy.sighting, anatomy.outline)
        return replace(frame, anatomy=anatomy, close_up=close_up(rgb, anatomy.outline))

    def view(self, frame: Frame) -> Frame:
        """The frame as the descriptor is to see it."""
        return replace(frame, channel=self.channel, preprocess=self.preprocess)

    def describe(self, frames: Sequence[Frame]) -> np.ndarray:
        return self.descriptor.transform([self.view(frame) for frame in frames])

    def feature_names(self) -> list[str]:
        return list(self.descriptor.get_feature_names_out(channel_names(self.channel)))

    def feature_zones(self) -> list[str | None]:
        return self.descriptor.feature_zones(channel_names(self.channel))

    def identity(self) -> list[object]:
        """Every setting that the features depend on, whole: a `repr` may leave some out."""
        from glaucolab.descriptors.base import Descriptor

        parameters = self.descriptor.get_params().items()
        plain = {key: type(v) if isinstance(v, Descriptor) else v for key, v in parameters}
        return [
            asdict(self.framing),
            self.channel,
            self.preprocess,
            type(self.descriptor),
            plain,
            [
                list(value) for value in plain.values() if isinstance(value, Mapping)
            ],  # Order counts.
        ]

    def tuned(self, params: Mapping[str, Any]) -> Self:
        from sklearn.base import clone

        return replace(self, descriptor=clone(self.descriptor).set_params(**params))

    def masking_found_disc(self) -> Self:
        return replace(self, framing=replace(self.framing, disc_mask=True))
