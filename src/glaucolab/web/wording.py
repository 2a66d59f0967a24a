"""Statuses, calls and places in an eye, in a clinician's words."""

from math import isnan

from glaucolab.imaging import examination as seen
from glaucolab.imaging.hiding import Region
from glaucolab.model.storage.runtime import answers
from glaucolab.workflows.review.session import CHANGED, MISSING

FLAGS = {
    seen.NOT_FUNDUS: "This does not look like a photograph of the fundus.",
    seen.NO_DISC: "No optic disc was found in this photograph.",
    seen.TWO_EYES: "The picture shows two different eyes.",
    seen.CUT_OFF: "Part of the disc lies outside the photograph.",
    seen.DARK: "The disc is too dark to be graded.",
    seen.OVEREXPOSED: "The disc is so bright that its cup cannot be told from its rim.",
    seen.HAZY: "The view of the disc is hazy, as through a cataract.",
    seen.BLURRED: "The disc is out of focus, or the eye moved.",
    seen.TURNED: "The photograph seems to have been turned on its side.",
    seen.DOUBTFUL: "The edge of the disc is unclear, so its outline cannot be relied on.",
    answers.FAR: "The model learnt from no image like this one, so treat its answer with care.",
    answers.SEEN: "The model was trained on this image, so its answer here proves nothing.",
    answers.DEMO: "The model learnt from generated images, and knows nothing of real eyes.",
    answers.INCOMPLETE: "A clinical value is missing or unknown, so the average took its place.",
    answers.GREY: "The photograph has no colour, and the model was trained on colour.",
    answers.NO_ROW: "The model needs clinical values, and the sheet has no row for this image.",
    MISSING: "The file is missing. It has been moved, renamed or deleted.",
    CHANGED: "The file has changed since it was first read, so it may show another eye.",
}

_CLOCKWISE_IN_A_RIGHT_EYE = (
    *("superior", "superonasal", "nasal", "inferonasal"),
    *("inferior", "inferotemporal", "temporal", "superotemporal"),
)
_ON_THE_SCREEN = (
    *("superior", "upper right", "right", "lower right"),
    *("inferior", "lower left", "left", "upper left"),
)
_RINGS = {"disc": "{} disc", "edge": "{} margin of the disc", "retina": "{} retina"}


def flag(status: str) -> str:
    """A sentence for a status. It is empty if there is nothing to say."""
    if status in ("", answers.OK):
        return ""
    return FLAGS.get(status) or f"{status[0].upper()}{status[1:].rstrip('.')}."


def is_unseen(status: str) -> bool:
    """Whether an image with this status cannot be shown at all."""
    return status in (MISSING, CHANGED) or status.startswith(answers.UNREADABLE)


def percent(probability: float) -> str:
    """Never 0% or 100%, which would claim certainty."""
    if isnan(probability):
        return "no answer"
    return (
        "<1%" if probability < 0.005 else ">99%" if probability >= 0.995 else f"{probability:.0%}"
    )


def place(region: Region, eye: str | None) -> str:
    """Such as "Inferotemporal disc"."""
    if region.ring not in _RINGS:
        return "Centre of the disc"
    names = _CLOCKWISE_IN_A_RIGHT_EYE if eye else _ON_THE_SCREEN
    sector = round(sum(region.hours) / 2 / 12 * len(names))
    return _RINGS[region.ring].format(names[-sector if eye == "left" else sector]).capitalize()
