"""What sheets and paths say of the images under review. It opens none, so it is ready at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from glaucolab._core.cache import digest
from glaucolab.data.covariates import Covariate, Values
from glaucolab.data.dataset import FOLDER
from glaucolab.data.images.dicom import Subject
from glaucolab.data.images.files import printable
from glaucolab.data.labels import corrections as sheet
from glaucolab.data.labels.clinical import ClinicalSheets
from glaucolab.data.labels.patients import settle_patients
from glaucolab.data.loading import UNKNOWN, list_training
from glaucolab.data.source import DataSource
from glaucolab.data.subgroups import banded
from glaucolab.report.csv_text import to_csv
from glaucolab.workflows.review.verdicts import Verdict


@dataclass(frozen=True)
class Eye:
    """One image under review."""

    name: str  # as in a run's predictions
    path: Path
    folder: Path  # the data folder that holds it
    label: int | None

    @property
    def key(self) -> str:
        """Stands for it in an address."""
        return digest(self.name)[:16]

    @property
    def own_name(self) -> str:
        """Its name in the log of its folder."""
        return printable(self.path.relative_to(self.folder).as_posix())


class Roster:
    """Every image in the data folders, with or without a label."""

    def __init__(self, source: DataSource) -> None:
        self._source, listing = source, list_training(source, needs_labels=False)
        self.name, self._folders = listing.name, listing.folders
        labels = {entry.path: entry.label for entry in listing.entries}
        self.eyes = [
            Eye(listing.image_name(name, path), path, folder.table.folder, labels.get(path))
            for name, folder in listing.folders.items()
            for path in folder.table.files
        ]

    def patients(self, subjects: Mapping[Path, Subject]) -> dict[Path, str]:
        """Each known patient's hash. `subjects` holds the DICOM headers that have been read."""
        for folder in self._folders.values():
            folder.add_photographs({p: subjects.get(p, Subject()) for p in folder.table.files})
        return settle_patients([folder.table for folder in self._folders.values()])

    def subgroups(self, eyes: Sequence[Eye]) -> pd.DataFrame:
        """A row for each eye, with the columns that `data.subgroups` names."""
        rows: dict[Path, dict[str, str]] = {}
        for name, folder in self._folders.items():
            columns = folder.columns()
            for path in folder.table.files:
                rows[path] = {FOLDER: name} | {h: v.get(path, "") for h, v in columns.items()}
        table = pd.DataFrame([rows.get(eye.path, {}) for eye in eyes]).fillna("")
        several = [heading for heading in table if heading != FOLDER or len(self._folders) > 1]
        return pd.DataFrame({h: banded([cell or UNKNOWN for cell in table[h]]) for h in several})

    def covariates(self, needed: Sequence[Covariate]) -> dict[Path, Values]:
        """Their values, for each image that has a row."""
        tables = ((folder.table, folder.matched) for folder in self._folders.values())
        sheets = [ClinicalSheets(table, matched, set(table.files)) for table, matched in tables]
        return {path: row for own in sheets for path, row in own.values(needed).items()}

    def corrected_sheet(self, verdicts: Mapping[Path, Verdict]) -> str:
        """A CSV that can take the place of the user's sheets, with these verdicts in it."""
        copied: dict[Path, sheet.Row] = {}
        for folder in self._folders.values():
            copied |= sheet.copied_rows(folder.table, folder.matched, self._source)
        rows = []
        for eye in self.eyes:
            word = "" if eye.label is None else sheet.WORDS[eye.label]
            row = dict.fromkeys(sheet.HEADINGS, "") | {sheet.LABEL: word} | copied.get(eye.path, {})
            # However many reviews follow, the first label that an image had is its original.
            row |= {sheet.IMAGE: eye.name, sheet.ORIGINAL: row[sheet.ORIGINAL] or word}
            if verdict := verdicts.get(eye.path):
                row |= {
                    sheet.LABEL: verdict.grade,
                    sheet.GRADER: verdict.grader,
                    sheet.TIME: verdict.time,
                    sheet.BLIND: "yes" if verdict.blind else "no",
                    sheet.REMARK: verdict.remark,
                }
            rows.append(row)
        return to_csv(pd.DataFrame(rows).fillna(""))
