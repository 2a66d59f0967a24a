"""A labelled set of images. It holds paths and facts, never pixels."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from glaucolab._core.cache import content_digest, digest
from glaucolab._core.errors import UserError
from glaucolab.data.covariates import Covariate, Values, spelt_alike
from glaucolab.data.images import decode_image
from glaucolab.data.images.limits import UnreadableImage, read_file
from glaucolab.data.images.masks import Drawing, to_mask

FOLDER = "folder"  # the column that says which of the data folders holds an image


@dataclass(frozen=True)
class Change:
    """What a review did to an image's label."""

    original: int | None  # None for a first label, which counts as a change unless given blind
    is_dropped: bool  # as ungradable; otherwise it has another label now
    is_blind: bool  # whether the grader had not been shown the model's answer


@dataclass(frozen=True)
class Sample:
    name: str  # the path below the data folder, with forward slashes
    path: Path
    digest: str  # of the file's bytes
    label: int | None  # 1 for glaucoma; None only in the audit of a folder without labels
    width: int
    height: int
    file_bytes: int
    is_grey: bool = False
    colour: tuple[float, ...] = (0, 0, 0)  # the mean red, green and blue
    disc_place: tuple[float, ...] = (0.5, 0.5)  # its centre, as shares of the width and the height
    disc_size: float = 0.3  # its radius, as a share of the longer side
    traits: tuple[float, ...] = (0, 0, 0, 0)  # those of `camera_traits`
    problem: str | None = None  # why it cannot be graded, as `predict` would say it
    patient: str | None = None  # unique across data sets; never stored
    mask_path: Path | None = None
    mask_digest: str | None = None
    cup_path: Path | None = None  # where the cup is marked in a file of its own
    cup_digest: str | None = None
    # The columns that the keys ask for, and FOLDER.
    columns: Mapping[str, str] = field(default_factory=dict)
    covariates: Values = field(default_factory=dict)  # never stored
    change: Change | None = None

    def content(self) -> bytes:
        """The bytes that `digest` stands for. What is cached under it must come from these."""
        return _read_unchanged(self.path, self.digest)

    def pixels(self, at_least: int = 0) -> np.ndarray:
        """`decode_image` of the content."""
        return decode_image(self.content(), at_least)

    def mask(self) -> np.ndarray | None:
        """The disc that the sample's mask marks, if it has a mask."""
        if self.mask_path is None:
            return None
        return to_mask(decode_image(_read_unchanged(self.mask_path, self.mask_digest)))

    def drawing(self) -> Drawing | None:
        """The disc and the cup that the sample's masks mark, if it has any."""
        if self.mask_path is None:
            return None
        mask, cup = decode_image(_read_unchanged(self.mask_path, self.mask_digest)), None
        if self.cup_path:
            cup = to_mask(decode_image(_read_unchanged(self.cup_path, self.cup_digest)))
        try:
            return Drawing.of(mask, cup)
        except UnreadableImage as fault:
            raise UserError(f"{self.name}: {fault}. Check data.masks and data.cup_masks.") from None

    def without_masks(self) -> "Sample":
        return replace(self, mask_path=None, mask_digest=None, cup_path=None, cup_digest=None)

    @property
    def masks_digest(self) -> str | None:
        """Stands for the bytes of all its masks."""
        return self.mask_digest and self.mask_digest + (self.cup_digest or "")


@dataclass(frozen=True)
class Dataset:
    name: str
    samples: tuple[Sample, ...]  # sorted by name
    excluded: Mapping[str, str] = field(default_factory=dict)  # name -> reason
    notes: tuple[str, ...] = ()  # what was understood, to be shown before work starts
    covariates: tuple[Covariate, ...] = ()  # those that its sheets give
    dropped: tuple[Sample, ...] = ()  # by a review; they count only in the original labels' score

    def __len__(self) -> int:
        return len(self.samples)

    @property
    def names(self) -> list[str]:
        return [sample.name for sample in self.samples]

    @property
    def labels(self) -> np.ndarray:
        return np.array([sample.label for sample in self.samples])

    @property
    def changes(self) -> list[Change]:
        """What a review did to its labels."""
        return [sample.change for sample in self.with_dropped.samples if sample.change]

    @property
    def with_dropped(self) -> "Dataset":
        """The same set, with the images that a review dropped put back after the others."""
        return replace(self, samples=(*self.samples, *self.dropped), dropped=())

    @property
    def is_labelled(self) -> bool:
        return all(sample.label is not None for sample in self.samples)

    @property
    def columns(self) -> dict[str, list[str]]:
        """Each column's value for each sample."""
        headings = dict.fromkeys(heading for sample in self.samples for heading in sample.columns)
        typed = {h: [sample.columns.get(h, "") for sample in self.samples] for h in headings}
        return {h: cells if h == FOLDER else spelt_alike(cells) for h, cells in typed.items()}

    @property
    def patient_count(self) -> int:
        return len({sample.patient for sample in self.samples} - {None})

    @property
    def images_with_patient(self) -> int:
        """How many images `patient_count` covers."""
        return sum(sample.patient is not None for sample in self.samples)

    @property
    def digest(self) -> str:
        """Changes when an image, a mask, a label or a name does, but not when the folder moves."""
        return digest([(s.name, s.digest, s.label, s.masks_digest) for s in self.samples])


def _read_unchanged(path: Path, expected: str | None) -> bytes:
    advice = "Run the command again once nothing else writes to the folder."
    try:
        data = read_file(path)
    except UnreadableImage as fault:
        raise UserError(f"{path} changed while it was in use: {fault}. {advice}") from None
    if content_digest(data) != expected:
        raise UserError(f"{path} changed while it was in use. {advice}")
    return data
