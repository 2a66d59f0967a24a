"""Which images each row of a sheet is about: by their names, or by their patient and eye."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from glaucolab._core.errors import UserError
from glaucolab._core.words import counted, plain, quoted, some
from glaucolab.data.labels import columns
from glaucolab.data.labels.facts import FactTable
from glaucolab.data.labels.matching import MAX_NAMESAKES, Matcher, Name
from glaucolab.data.labels.sheets import Sheet
from glaucolab.data.labels.vocabulary import as_side, patient_key
from glaucolab.data.source import DataSource

MOST_MATCH = 0.75  # of the rows or of the files, for a bare "ID" to be the patients' numbers

# The files of a patient's eye, as paths tell. With None for the eye, all of the patient's.
Eyes = Mapping[tuple[str, str | None], list[Path]]


@dataclass(frozen=True)
class Slot:
    """The place of one image in each row. A row that holds both eyes has two."""

    column: int  # names the image, or its patient
    side: str | None
    rows: dict[Path, list[int]]


class RowMatcher:
    """Matches sheets to the files of a table, and notes there how it did so."""

    def __init__(
        self,
        table: FactTable,
        source: DataSource,
        eyes: Eyes,
        is_photograph: Callable[[Path], bool],
    ) -> None:
        self._table, self._source = table, source
        self._eyes, self._is_photograph = eyes, is_photograph
        self._names = Matcher(table.folder, [p for p in table.files if p not in table.excluded])

    def is_file(self, text: str) -> bool:
        """Whether a cell names one of the files."""
        return self._names.count([text]) > 0

    def slots(self, sheet: Sheet, column: object = None) -> list[Slot]:
        """Empty if the sheet is about none of the images. `column` names them, if that is known."""
        slots = self._by_name(sheet, column or self._source.image_column) or self._by_patient(sheet)
        if not slots:
            self._table.notes.append(f"{sheet.name} names none of these images and is not used.")
        return slots

    def _by_name(self, sheet: Sheet, headings: object) -> list[Slot]:
        stated = sheet.find_all(headings)
        found = stated or columns.image_columns(sheet, self._names)
        patients = sheet.find_all(self._source.patient_column)
        slots, orphans = [], []
        for column in found:
            names, rows = sheet.column(column), defaultdict(list)
            fits = self._names.match(names)
            is_headed = column in columns.headed(sheet, "image") and column not in patients
            for row, (number, name) in enumerate(zip(sheet.numbers, names, strict=True)):
                if fits[name]:
                    rows[self._only(fits[name], sheet, column, row)].append(row)
                elif name != sheet.headings[column] and (name or len(found) == 1):
                    # Any other name may be a patient's, and the notes are stored.
                    is_file = Name.parse(name).suffix or (name and is_headed)
                    orphans.append(f"{name} (row {number})" if is_file else f"row {number}")
            slots.append(Slot(column, columns.side_of(sheet, column), rows))
        return self._noted(sheet, slots, "images in", orphans)

    def _by_patient(self, sheet: Sheet) -> list[Slot]:
        named = sheet.find_all(self._source.patient_column) or columns.headed(sheet, "patient")
        keys = {
            index: [patient_key(cell) or "" for cell in sheet.column(index)]
            for index in named or columns.headed(sheet, "id")
        }
        known = {patient for patient, _ in self._eyes}
        column = max(keys, key=lambda index: len(known & set(keys[index])), default=None)
        if column is None:
            return []
        slots, sought = [], set[str | None]()
        for side, eyes in self._eyes_of_rows(sheet).items():
            rows = defaultdict(list)
            for row, patient in enumerate(keys[column]):
                sought.update(eyes[row])
                for path in (p for eye in eyes[row] for p in self._eyes.get((patient, eye), ())):
                    rows[path].append(row)
            slots.append(Slot(column, side, rows))
        used = {row for slot in slots for rows in slot.rows.values() for row in rows}
        files = {path for (_, eye), paths in self._eyes.items() if eye in sought for path in paths}
        matched = sum(len(slot.rows) for slot in slots)
        is_most = len(used) >= MOST_MATCH * len(sheet.rows) or matched >= MOST_MATCH * len(files)
        if not (named or is_most):
            return []  # The column may only count the rows.
        orphans = [f"row {number}" for row, number in enumerate(sheet.numbers) if row not in used]
        images = f"{min(map(str, sought))} eyes" if len(sought - {None}) == 1 else "images"
        return self._noted(sheet, slots, f"{images} by their patient in", orphans)

    def _eyes_of_rows(self, sheet: Sheet) -> dict[str | None, Sequence[Sequence[str | None]]]:
        """For the side of each slot, the eyes that each row is about. None stands for any."""
        labels = sheet.find_all(self._source.label_column) or columns.headed(sheet, "label")
        if sides := [side for index in labels if (side := columns.side_of(sheet, index))]:
            return {side: [[side]] * len(sheet.rows) for side in sides}
        if eye_columns := columns.eye_columns(sheet):
            return {None: list(map(columns.sides_in, sheet.column(eye_columns[0])))}
        title = re.search(r"(?i)(?<![a-z])(od|os|left|right)(?![a-z])", sheet.title)
        return {None: [[as_side(title[1]) if title else None]] * len(sheet.rows)}

    def _only(self, files: list[Path], sheet: Sheet, column: int, row: int) -> Path:
        if 1 < len(files) <= MAX_NAMESAKES:  # A mask or a map often has its photograph's name.
            files = list(filter(self._is_photograph, files)) or files
        if len(files) > 1:
            raise UserError(
                f"In {sheet.place(column)}, row {sheet.numbers[row]}: "
                f'"{sheet.column(column)[row]}" fits several files: '
                f"{some(map(self._table.name, files))}. Write it in full, with folder and "
                "extension, or pick files with data.include."
            )
        return files[0]

    def _noted(self, sheet: Sheet, slots: list[Slot], what: str, orphans: list[str]) -> list[Slot]:
        if not any(slot.rows for slot in slots):
            return []
        headings = quoted(dict.fromkeys(sheet.headings[slot.column] for slot in slots))
        self._table.notes.append(f"{sheet.name}: {what} {headings}.")
        if orphans:
            self._table.notes.append(
                f"{counted(len(orphans), 'row')} with no file: {some(orphans)}."
            )
        return slots


def files_by_eye(
    patterned: Mapping[Path, Mapping[str, str]], sided: Mapping[Path, tuple[str, str]]
) -> Eyes:
    """From what `data.pattern` read in each path; or else from each name's side and the rest."""
    eyes = defaultdict(list)
    for path, read in patterned.items():
        if patient := patient_key(read.get("patient", "")):
            side = as_side(read["eye"]) if "eye" in read else sided.get(path, [None])[0]
            for eye in {side, None}:
                eyes[patient, eye].append(path)
    if eyes:
        return eyes
    # RET701OD.jpg is the right eye of #701, as long as no other name holds that number.
    numbers = {
        rest: found for _, rest in sided.values() if len(found := re.findall(r"\d+", rest)) == 1
    }
    if len({plain(number) for (number,) in numbers.values()}) < len(numbers):
        numbers = {}
    for path, (side, rest) in sided.items():
        for key in {patient_key(text) for text in (rest, *numbers.get(rest, ()))}:
            eyes[key or rest, side].append(path)
    return eyes
