"""DRISHTI-GS: whole photographs in which four experts each outlined the disc and the cup."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from glaucolab.data.images import read_image
from glaucolab.imaging.anatomy.measurements import measure_outline
from glaucolab.imaging.anatomy.outlines import Outline, outline_of_masks
from training.outlines.eyes import blended

EXPERTS = 4


@dataclass(frozen=True)
class Case:
    photograph: Path
    patient: int
    is_glaucoma: bool  # by the experts' vote; the outlining network never sees it
    ratio: float  # the mean of the experts' vertical cup-to-disc ratios
    standard: Outline  # what three of the four marked, by which the set's authors judge
    unanimous: Outline  # the same disc, with the cup that all four marked

    def target(self) -> Outline:
        """What the network is taught: a cup between the two, the stricter the smaller it is.

        These experts draw larger cups than those of other sets do. And since most of their cups
        are large, a network that is unsure of a small one errs upwards.
        """
        ratio = measure_outline(self.standard).vertical_cdr
        strictness = float(np.interp(ratio, [0.55, 0.8], [0.75, 0]))
        return blended([self.standard, self.unanimous], [1 - strictness, strictness])


def read_cases(folder: Path) -> list[Case]:
    """The cases below a folder that also holds the workbook."""
    files = {path.name.lower(): path for path in folder.rglob("*")}
    columns = ["Drishti-GS File", "Patient ID", "Total"]
    rows = pd.read_excel(files["drishti-gs1_diagnosis.xlsx"], engine="calamine", usecols=columns)
    return [_case(files, name.strip("'").lower(), *facts) for name, *facts in rows.to_numpy()]


def _case(files: dict[str, Path], name: str, patient: int, diagnosis: str) -> Case:
    disc, cup = (_votes(files[f"{name}_{part}segsoftmap.png"]) for part in ("od", "cup"))
    return Case(
        photograph=files[f"{name}.png"],
        patient=patient,
        is_glaucoma={"Glaucomatous": True, "Normal": False}[diagnosis],
        ratio=float(np.loadtxt(files[f"{name}_cdrvalues.txt"]).mean()),
        standard=outline_of_masks(disc >= 3, cup >= 3),
        unanimous=outline_of_masks(disc >= 3, cup == EXPERTS),
    )


def _votes(soft_map: Path) -> np.ndarray:
    """How many experts marked each pixel."""
    return np.rint(read_image(soft_map)[..., 0] * np.float32(EXPERTS / 255))
