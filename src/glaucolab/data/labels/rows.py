"""What a sheet claims: which images each row is about, and what its cells say of them."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from glaucolab.data.labels import columns
from glaucolab.data.labels.facts import Claim, Fact, FactTable, Weight
from glaucolab.data.labels.headings import role
from glaucolab.data.labels.sheets import Sheet
from glaucolab.data.labels.splits import split_part
from glaucolab.data.labels.vocabulary import Vocabulary, as_side, patient_key
from glaucolab.data.matching import MAX_NAMESAKES, Matcher, Name
from glaucolab.data.source import DataSource, listed
from glaucolab.data.words import counted, plain, quoted, some
from glaucolab.errors import UserError

# The files of a patient's eye, as paths tell. With None for the eye, all of the patient's.
Eyes = Mapping[tuple[str, str | None], list[Path]]


@dataclass(frozen=True)
class _Slot:
    """The place of one image in each row. A row that holds both eyes has two."""

    column: int  # names the image, or its patient
    side: str | None
    rows: dict[Path, list[int]]


@dataclass
class SheetReader:
    """Adds the claims of a folder's sheets to its table."""

    table: FactTable
    source: DataSource
    matcher: Matcher
    eyes: Eyes
    is_photograph: Callable[[Path], bool]
    scope: str  # Another data set's patient 1 is another person.
    is_given: bool  # by a key, not found in the folder

    def read(self, sheet: Sheet) -> bool:
        """Returns whether the sheet is about any of the images."""
        slots = self._slots_by_name(sheet) or self._slots_by_patient(sheet)
        if not any(slot.rows for slot in slots):
            return False
        asked = {heading: sheet.find(heading) for heading in self.source.wanted_columns()}
        others = sorted(set(range(len(sheet.headings))) - {slot.column for slot in slots})
        patients = self._patient_columns(sheet, others, asked)
        others = [index for index in others if index not in dict(patients)]
        labels = self._label_columns(sheet, slots, others)
        for slot, label_columns in zip(slots, labels, strict=True):
            for column, weight in label_columns:
                self._claim(sheet, [slot], Fact.LABEL, column, weight)
        for column, weight in patients:
            cells = [self._patient(cell) for cell in sheet.column(column)]
            self._claim(sheet, slots, Fact.PATIENT, column, weight, cells)
        self._claim_fellows(sheet, slots)
        self._claim_eyes_and_splits(sheet, slots)
        for heading, index in asked.items():
            if index is not None:
                spellings: dict[str, str] = {}  # "Male" and "male" are one subgroup
                cells = [spellings.setdefault(plain(c), c) for c in sheet.column(index)]
                self._claim(sheet, slots, heading, index, Weight.STATED, cells)
        return True

    def _slots_by_name(self, sheet: Sheet) -> list[_Slot]:
        found = _named(sheet, self.source.image_column) or columns.image_columns(
            sheet, self.matcher
        )
        slots, orphans = [], []
        for column in found:
            names, rows = sheet.column(column), defaultdict(list)
            fits = self.matcher.match(names)
            patients = _named(sheet, self.source.patient_column)
            is_headed = column in columns.headed(sheet, "image") and column not in patients
            for row, (number, name) in enumerate(zip(sheet.numbers, names, strict=True)):
                if fits[name]:
                    rows[self._only(fits[name], sheet, column, row)].append(row)
                elif name != sheet.headings[column] and (name or len(found) == 1):
                    # Any other name may be a patient's, and the notes are stored.
                    is_file = Name.parse(name).suffix or (name and is_headed)
                    orphans.append(f"{name} (row {number})" if is_file else number)
            slots.append(_Slot(column, columns.side_of(sheet, column), rows))
        self._note(sheet, slots, "images in", orphans)
        return slots

    def _slots_by_patient(self, sheet: Sheet) -> list[_Slot]:
        """For rows that name no file, but a patient whose number is in the files' paths."""
        known = {patient for patient, _ in self.eyes}
        stated = _named(sheet, self.source.patient_column)
        candidates = stated or columns.headed(sheet, "patient") or columns.headed(sheet, "id")
        keys = {index: list(map(patient_key, sheet.column(index))) for index in candidates}
        column = max(keys, key=lambda index: len(known & set(keys[index])), default=None)
        if column is None:
            return []
        per_eye = _named(sheet, self.source.label_column) or columns.headed(sheet, "label")
        sides = [side for index in per_eye if (side := columns.side_of(sheet, index))]
        eye_column = next(iter(columns.eye_columns(sheet)), None)
        title = re.search(r"(?i)(?<![a-z])(od|os|left|right)(?![a-z])", sheet.title)
        slots, own_side = [], as_side(title[1]) if title else None
        for side in dict.fromkeys(sides) or [own_side]:
            rows = defaultdict(list)
            for row, patient in enumerate(keys[column]):
                eyes = (
                    [side]
                    if eye_column is None
                    else columns.sides_in(sheet.column(eye_column)[row])
                )
                for eye in eyes:
                    for path in self.eyes.get((patient or "", eye), ()):
                        rows[path].append(row)
            slots.append(_Slot(column, side if sides else None, rows))
        used = {row for slot in slots for rows in slot.rows.values() for row in rows}
        is_plain = stated or column in columns.headed(sheet, "patient")
        if not is_plain and len(used) < 0.75 * len(sheet.rows):
            return []  # A bare "No" that finds so few files may only count the rows.
        orphans = [number for row, number in enumerate(sheet.numbers) if row not in used]
        images = f"{own_side} eyes" if own_side and not sides and eye_column is None else "images"
        self._note(sheet, slots, f"{images} by their patient in", orphans)
        return slots

    def _only(self, files: list[Path], sheet: Sheet, column: int, row: int) -> Path:
        if 1 < len(files) <= MAX_NAMESAKES:  # A mask or a map often has its photograph's name.
            files = list(filter(self.is_photograph, files)) or files
        if len(files) > 1:
            raise UserError(
                f"In {_source(sheet, column)}, row {sheet.numbers[row]}: "
                f'"{sheet.column(column)[row]}" fits several files: '
                f"{some(map(self.table.name, files))}. Write it in full, with folder and "
                "extension, or pick files with data.include."
            )
        return files[0]

    def _note(self, sheet: Sheet, slots: list[_Slot], what: str, orphans: Sequence[object]) -> None:
        if any(slot.rows for slot in slots):
            headings = quoted(dict.fromkeys(sheet.headings[slot.column] for slot in slots))
            self.table.notes.append(f"{sheet.name}: {what} {headings}.")
            if rows := [f"row {one}" if isinstance(one, int) else one for one in orphans]:
                self.table.notes.append(f"{counted(len(rows), 'row')} with no file: {some(rows)}.")

    def _patient_columns(
        self, sheet: Sheet, others: list[int], asked: Mapping[str, int | None]
    ) -> list[tuple[int, Weight]]:
        stated = [(index, Weight.STATED) for index in _named(sheet, self.source.patient_column)]
        free = [index for index in others if index not in _named(sheet, self.source.label_column)]
        found = stated or columns.patient_columns(sheet, free)
        found = [
            (index, weight) for index, weight in found if weight or self.source.guesses_patients
        ]
        for heading, index in asked.items():
            if index is not None and (index in dict(found) or role(heading) == "patient"):
                is_guess = dict(found).get(index) is Weight.GUESSED
                raise UserError(
                    f'"{heading}" identifies patients, and the values of data.subgroups and '
                    "data.split_column are stored with each run. Use one such as sex or camera."
                    + " If it does not, say so with data.patient_column=none."
                    * is_guess
                )
        return found

    def _label_columns(
        self, sheet: Sheet, slots: list[_Slot], others: list[int]
    ) -> list[list[tuple[int, Weight]]]:
        """For each slot, its column of labels, and any other columns that bear witness."""
        vocabulary = Vocabulary(self.source)
        if stated := _named(sheet, self.source.label_column):
            for index in stated:
                if columns.may_be_reversed(sheet, index) and not vocabulary.names_positives:
                    raise UserError(
                        f"In {_source(sheet, index)}, 1 or yes may mean no glaucoma. "
                        "Say which values are which with data.positive and data.negative."
                    )
            if len(stated) == len(slots) and (len(slots) == 1 or self.source.image_column):
                for slot, index in zip(slots, stated, strict=True):
                    if {slot.side, columns.side_of(sheet, index)} == {"left", "right"}:
                        raise UserError(
                            f"{sheet.name}: the {slot.side} eye would get the other's label, from "
                            f'"{sheet.headings[index]}". Mend the order of data.label_column.'
                        )
                return [[(index, Weight.STATED)] for index in stated]

        def among(indices: list[int]) -> list[tuple[int, Weight]]:
            if stated:
                return [(index, Weight.STATED) for index in stated if index in indices]
            found = columns.label_columns(sheet, vocabulary, indices)
            if found and self.is_given:  # The sheet was named as the labels, though no column was.
                found[0] = found[0][0], Weight.STATED if found[0][1] else Weight.HEADED
            return found

        def of_side(side: str | None) -> list[int]:
            return [index for index in others if columns.side_of(sheet, index) == side]

        own = [among(of_side(slot.side)) if slot.side else [] for slot in slots]
        if all(len(found) == 1 or (found and not stated) for found in own):
            return own
        shared = among(of_side(None) if slots[0].side else others)
        if (len(slots) > 1 and (shared or stated or any(own))) or len(stated) > len(slots):
            raise UserError(
                f"{sheet.name} does not give one label for each eye. Name the columns, in the "
                "same order, with data.image_column and data.label_column, as in "
                f"data.image_column=[LEFT,RIGHT]. They are {quoted(sheet.headings)}."
            )
        return [shared] * len(slots)

    def _claim_fellows(self, sheet: Sheet, slots: list[_Slot]) -> None:
        """Two eyes are one patient's if they share a row, or if one's row names the other."""
        if len(slots) > 1:
            keys = [self._patient(f"{sheet.name} row {number}") for number in sheet.numbers]
            self._claim(sheet, slots, Fact.PATIENT, None, Weight.HEADED, keys)
            return
        own = [Name.parse(cell).key for cell in sheet.column(slots[0].column)]
        for column in columns.fellow_columns(sheet, slots[0].column):
            linked = DisjointSet(own)
            for name, cell in zip(own, sheet.column(column), strict=True):
                if patient_key(cell) and (fellow := Name.parse(cell).key) in linked:
                    linked.merge(name, fellow)
            if linked.n_subsets < len(linked):
                keys = [self._patient(f"eye {linked[name]}") for name in own]
                self._claim(sheet, slots, Fact.PATIENT, column, Weight.HEADED, keys)

    def _claim_eyes_and_splits(self, sheet: Sheet, slots: list[_Slot]) -> None:
        for slot in slots:
            if slot.side:
                sides = [slot.side] * len(sheet.rows)
                self._claim(sheet, [slot], Fact.EYE, None, Weight.HEADED, sides)
        for column in columns.eye_columns(sheet):
            sides = [as_side(cell) or "" for cell in sheet.column(column)]
            self._claim(sheet, slots, Fact.EYE, column, Weight.HEADED, sides)
        for column in columns.headed(sheet, "split"):
            if any(map(split_part, set(sheet.column(column)))):
                self._claim(sheet, slots, Fact.SPLIT, column, Weight.HEADED)

    def _claim(
        self,
        sheet: Sheet,
        slots: list[_Slot],
        fact: Fact | str,
        column: int | None,
        weight: Weight,
        cells: Sequence[str] = (),
    ) -> None:
        """`cells` stand in for the column's own. An image whose rows disagree is excluded."""
        cells = cells if column is None else cells or sheet.column(column)
        gist = Vocabulary(self.source).meaning if fact is Fact.LABEL else str
        values, numbers = {}, {}
        for path, rows in (item for slot in slots for item in slot.rows.items()):
            if len(rows) > 1 and len({gist(cells[row]) for row in rows}) > 1:
                at = some(sheet.numbers[row] for row in rows)
                self.table.excluded[path] = f"its rows in {sheet.name} disagree: rows {at}"
            if cells[rows[0]] or fact not in (Fact.PATIENT, Fact.EYE, Fact.SPLIT):
                values[path], numbers[path] = cells[rows[0]], sheet.numbers[rows[0]]
        source = f"the rows of {sheet.name}" if column is None else _source(sheet, column)
        source += " (a guess)" * (weight is Weight.GUESSED)
        gap = f"no row in {sheet.name}"
        self.table.claims.append(Claim(fact, source, weight, values, gap, numbers))

    def _patient(self, cell: str) -> str:
        return f"{self.scope} {key}" if (key := patient_key(cell)) else ""


def _named(sheet: Sheet, headings: object) -> list[int]:
    """The columns that a key names, if this sheet has them all."""
    found = [sheet.find(heading) for heading in listed(headings)]
    return [] if None in found else [index for index in found if index is not None]


def _source(sheet: Sheet, column: int) -> str:
    return f'column "{sheet.headings[column]}" of {sheet.name}'
