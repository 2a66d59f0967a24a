"""The labelled eyes that the ready model learns from, and is tested on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from glaucolab._core.parallel import parallel_map
from glaucolab.auditing.groups import find_groups
from glaucolab.data.images import read_image
from glaucolab.data.loading import load_data
from glaucolab.data.source import DataSource
from glaucolab.imaging.anatomy.close_up import close_up
from glaucolab.imaging.anatomy.outlines import Outline
from glaucolab.imaging.anatomy.signs import read_signs
from glaucolab.imaging.appearance import camera_traits
from glaucolab.imaging.examination import examine
from training.outlines.drishti import read_cases
from training.outlines.eyes import Eye


@dataclass(frozen=True, eq=False)
class Case:
    label: int
    group: int  # the patient, or else the eye
    eye: Eye  # a wide square, from which to make training views
    close_up: np.ndarray
    outline: Outline
    traits: np.ndarray
    has_disc: bool
    is_answered: bool  # whether `predict` would give it a probability

    def signs(self, network: Path) -> np.ndarray:
        return read_signs(self.close_up, self.outline, network)


def labelled_cases(folder: Path) -> list[Case]:
    """Those of a set that glaucolab reads as it is."""
    data = load_data(DataSource(path=str(folder)))[0]
    rows = list(zip(data.samples, data.labels, find_groups(data.samples).groups, strict=True))
    return parallel_map(lambda row: _case(row[0].pixels(), *row[1:]), rows, folder.name)


def drishti_cases(folder: Path) -> list[Case]:
    """With the outlines that the product finds, as for any other photograph."""
    cases = read_cases(folder)
    return parallel_map(lambda c: _case(read_image(c.photograph), c.is_glaucoma, c.patient), cases)


def _case(rgb: np.ndarray, label: int, group: int) -> Case:
    seen = examine(rgb)
    photograph, outline = seen.photograph, seen.anatomy.outline
    return Case(
        int(label),
        group,
        Eye.of(photograph, outline),
        close_up(photograph, outline),
        outline,
        np.array(camera_traits(photograph, seen.sighting.disc)),
        has_disc=seen.sighting.disc_found,
        is_answered=seen.measurements is not None,
    )
