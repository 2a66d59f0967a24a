"""What a descriptor is: a stateless scikit-learn transformer from frames to rows of features."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from glaucolab._core.errors import UserError
from glaucolab._core.parallel import batches, parallel_map
from glaucolab._core.source import code_behind, file_of, modules_of
from glaucolab.imaging.frame import Disc, Frame
from glaucolab.imaging.planes import COLOURS, planes

if TYPE_CHECKING:
    import pywt

_BATCHES = 32  # Handing a thread one frame at a time can cost more than describing it.
_READY_NETWORK = "glaucolab.imaging.anatomy.signs"


class Descriptor(TransformerMixin, BaseEstimator):
    """The base of all descriptors: a scikit-learn transformer from frames to rows of features.

    A subclass gives `describe`. Every other method here has a default, which it may replace.
    A descriptor learns nothing from the data, so its output can be cached and shared between folds.

    Attributes
    ----------
    uses_channel
        False for a descriptor that looks at all three colours, whatever `channel` says.
    uses_outline
        True for a descriptor that reads `frame.anatomy`, which is worked out only on request.
    requirements
        The libraries that it imports only while it works, which a stored model must list.

    Examples
    --------
    >>> from glaucolab.data.demo import demo_eye
    >>> class MeanColour(Descriptor):
    ...     def describe(self, frame):
    ...         return frame.rgb.mean(axis=(0, 1))
    >>> MeanColour().transform([demo_eye(0, glaucoma=False, size=64)]).shape
    (1, 3)
    """

    uses_channel: bool = True
    uses_outline: bool = False
    requirements: tuple[str, ...] = ()

    @property
    def uses_ready_model(self) -> bool:
        """Whether it runs the ready model's network, which has learnt some public sets' diagnoses.

        A run on their images is then marked optimistic. By default it is true if the descriptor's
        module imports that network, or anything that does, such as `Pretrained`.
        """
        return file_of(_READY_NETWORK) in code_behind(*modules_of(self)).ours

    def describe(self, frame: Frame) -> np.ndarray:
        """The features of one frame, as a 1-D array."""
        raise NotImplementedError

    def feature_names(self, channels: Sequence[str]) -> list[str]:
        """A name for each feature of a frame with these planes. By default they are numbered."""
        noise = np.random.default_rng(0).integers(256, size=(256, 256, 3), dtype=np.uint8)
        frame = Frame(noise, channel=channels[0] if len(channels) == 1 else "rgb")
        return [f"{type(self).__name__.lower()}_{i}" for i in range(len(self.describe(frame)))]

    def feature_zones(self, channels: Sequence[str]) -> list[str | None]:
        """For each feature, the zone about the disc that it describes, such as "inferior rim".

        A run adds up the features' importance by zone. By default no feature has one.
        """
        return [None] * len(self.feature_names(channels))

    def block_widths(self) -> list[int]:
        """The widths of consecutive blocks of features, for a classifier that weighs them apart.

        By default the list is empty, and all features are one block.
        """
        return []

    def optional_blocks(self) -> list[bool]:
        """For each of `block_widths`, whether a row of zeros in it means "not measured"."""
        return [False] * len(self.block_widths())

    def has_seen(self, photograph: np.ndarray, disc: Disc) -> bool:
        """Whether a network of the descriptor's was trained on this photograph's diagnosis."""
        return False

    def pinned(self) -> Self:
        """The descriptor to train with: one that accepts no weights but those it uses today."""
        return self

    def filter_bank(self) -> "pywt.Wavelet | None":
        """The one wavelet that the descriptor uses, if there is one. A run plots it."""
        return None

    def fit(self, images: object = None, labels: object = None) -> Self:
        return self

    def transform(self, images: Iterable[Frame | np.ndarray]) -> np.ndarray:
        """One float32 row for each frame, RGB array or grey array."""
        frames = as_frames(images)
        parts = batches(frames, len(frames) // _BATCHES + 1)
        rows = parallel_map(lambda part: [self.describe(frame) for frame in part], parts)
        return np.array(list(chain.from_iterable(rows)), dtype=np.float32)

    def get_feature_names_out(self, channels: Sequence[str] | None = None) -> np.ndarray:
        """The names of the columns, for frames with these planes: red, green and blue if unset."""
        return np.array(self.feature_names(COLOURS if channels is None else channels), dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


class PlaneDescriptor(Descriptor):
    """A descriptor of one colour plane at a time. The planes' features stand side by side.

    A subclass gives `describe_plane`, and `plane_feature_names` if its features have names.

    Examples
    --------
    >>> class Brightest(PlaneDescriptor):
    ...     def describe_plane(self, plane, mask):
    ...         return [plane.max() if mask is None else plane[mask].max()]
    >>> Brightest().feature_names(["red", "green"])
    ['red_brightest_0', 'green_brightest_0']
    """

    def describe_plane(self, plane: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        """The features of one plane, which is uint8 or float32 from 0 to 255, as a 1-D array."""
        raise NotImplementedError

    def plane_feature_names(self) -> list[str]:
        """A name for each feature of one plane. By default they are numbered."""
        return super().feature_names(["gray"])

    def describe(self, frame: Frame) -> np.ndarray:
        return np.concatenate([self.describe_plane(plane, frame.mask) for plane in planes(frame)])

    def feature_names(self, channels: Sequence[str]) -> list[str]:
        names = self.plane_feature_names()
        return [f"{channel}_{name}" for channel in channels for name in names]


def as_frames(images: Iterable[Frame | np.ndarray]) -> list[Frame]:
    """Frames as they are; an RGB array as its three colours; a 2-D array as one grey plane."""
    return [image if isinstance(image, Frame) else _frame_of(image) for image in images]


def _frame_of(image: np.ndarray) -> Frame:
    pixels = np.asarray(image)
    if pixels.dtype == np.uint8 and pixels.size:
        if pixels.ndim == 2:
            return Frame(np.dstack([pixels] * 3), channel="gray")
        if pixels.shape[2:] == (3,):
            return Frame(pixels)
    raise UserError(
        f"An image is {pixels.dtype} of shape {pixels.shape}. Give a list of uint8 arrays of "
        "shape (height, width, 3) or (height, width); skimage.util.img_as_ubyte converts the type."
    )
