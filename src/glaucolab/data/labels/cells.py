"""What the cells of a sheet claim about the images of their rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from scipy.cluster.hierarchy import DisjointSet

from glaucolab._core.errors import UserError
from glaucolab._core.words import plain, quoted, some
from glaucolab.data.labels import columns
from glaucolab.data.labels.columns import Choices
from glaucolab.data.labels.corrections import ORIGIN
from glaucolab.data.labels.facts import Claim, Fact, Weight
from glaucolab.data.labels.headings import role
from glaucolab.data.labels.matching import Name
from glaucolab.data.labels.rows import Slot
from glaucolab.data.labels.sheets import Sheet
from glaucolab.data.labels.splits import split_part
from glaucolab.data.labels.vocabulary import Vocabulary, as_side, patient_key
from glaucolab.data.source import DataSource, listed


@dataclass
class Cells:
    """A sheet whose rows have been matched to images."""

    sheet: Sheet
    slots: list[Slot]
    source: DataSource
    scope: str  # Another data set's patient 1 is another person.
    is_given: bool  # by a key, not found in the folder
    excluded: dict[Path, str]  # gains the images whose rows disagree

    def claims(self) -> Iterator[Claim]:
        """The labels, patients, eyes and splits, and the columns that the keys ask for."""
        sheet, taken = self.sheet, {slot.column for slot in self.slots}
        others = [index for index in range(len(sheet.headings)) if index not in taken]
        patients = self._patient_columns(others)
        labels = self._label_columns([index for index in others if index not in patients])
        for slot, choices in zip(self.slots, labels, strict=True):
            for column, weight in choices.items():
                yield self._claim(Fact.LABEL, column, sheet.column(column), weight, slot)
        for column, weight in patients.items():
            yield self._claim(Fact.PATIENT, column, self._patients(sheet.column(column)), weight)
        yield from self._fellows()
        for slot in self.slots:
            yield self._claim(Fact.EYE, None, [slot.side or ""] * len(sheet.rows), slot=slot)
        for column in columns.eye_columns(sheet):
            yield self._claim(Fact.EYE, column, [as_side(c) or "" for c in sheet.column(column)])
        for column in columns.headed(sheet, "split"):
            if any(map(split_part, set(sheet.column(column)))):
                yield self._claim(Fact.SPLIT, column, sheet.column(column))
        for heading in self.source.wanted_columns():
            for column in sheet.find_all(heading):
                self._refuse_patients(heading, patients.get(column))
                spellings: dict[str, str] = {}  # "Male" and "male" are one subgroup
                cells = [spellings.setdefault(plain(cell), cell) for cell in sheet.column(column)]
                yield self._claim(heading, column, cells, Weight.STATED)

    def _patient_columns(self, others: list[int]) -> Choices:
        if stated := self.sheet.find_all(self.source.patient_column):
            return {stated[0]: Weight.STATED}
        labels = self.sheet.find_all(self.source.label_column)
        guessable = [index for index in others if index not in labels]
        return columns.patient_columns(self.sheet, guessable * self.source.guesses_patients)

    def _refuse_patients(self, heading: str, weight: Weight | None) -> None:
        if weight is not None or role(heading) == "patient":
            way_out = " If it does not, say so with data.patient_column=none."
            raise UserError(
                f'"{heading}" identifies patients, and the values of data.subgroups and '
                "data.split_column are stored with each run. Use one such as sex or camera."
                f"{way_out if weight is Weight.GUESSED else ''}"
            )

    def _label_columns(self, others: list[int]) -> list[Choices]:
        """For each slot, its column of labels, and any other columns that bear witness."""
        sheet, slots = self.sheet, self.slots
        stated = sheet.find_all(self.source.label_column)
        for index in stated:
            if columns.may_be_reversed(sheet, index) and not listed(self.source.positive):
                raise UserError(
                    f"In {sheet.place(index)}, 1 or yes may mean no glaucoma. "
                    "Say which values are which with data.positive and data.negative."
                )
        if len(stated) == len(slots) and (len(slots) == 1 or self.source.image_column):
            return list(map(self._stated_for, slots, stated))

        def on_side(side: str | None) -> Choices:
            own = [index for index in stated or others if columns.side_of(sheet, index) == side]
            return dict.fromkeys(own, Weight.STATED) if stated else self._found_labels(own)

        each = [on_side(slot.side) if slot.side else {} for slot in slots]
        if all(each) and len(stated) <= len(slots):
            return each
        shared = on_side(None) if slots[0].side else self._found_labels(others)
        if stated or (len(slots) > 1 and (shared or any(each))):
            raise UserError(
                f"{sheet.name} does not give one label for each eye. Name the columns, in the "
                "same order, with data.image_column and data.label_column, as in "
                f"data.image_column=[LEFT,RIGHT]. They are {quoted(sheet.headings)}."
            )
        return [shared] * len(slots)

    def _stated_for(self, slot: Slot, column: int) -> Choices:
        if {slot.side, columns.side_of(self.sheet, column)} == {"left", "right"}:
            raise UserError(
                f"From {self.sheet.place(column)}, the {slot.side} eye would get the other's "
                "label. Mend the order of data.label_column."
            )
        return {column: Weight.STATED}

    def _found_labels(self, among: list[int]) -> Choices:
        found = columns.label_columns(self.sheet, Vocabulary(self.source), among)
        if not self.is_given:
            return found
        # The sheet was named as the labels, though its column was not.
        raised = {Weight.GUESSED: Weight.HEADED, Weight.HEADED: Weight.STATED}
        return {index: raised.get(weight, weight) for index, weight in found.items()}

    def _fellows(self) -> Iterator[Claim]:
        """Two eyes are one patient's if they share a row, or if one's row names the other."""
        sheet = self.sheet
        if len(self.slots) > 1:
            rows = [f"{sheet.name} row {number}" for number in sheet.numbers]
            yield self._claim(Fact.PATIENT, None, self._patients(rows))
            return
        own = [Name.parse(cell).key for cell in sheet.column(self.slots[0].column)]
        for column in columns.fellow_columns(sheet, self.slots[0].column):
            linked = DisjointSet(own)
            for name, cell in zip(own, sheet.column(column), strict=True):
                if patient_key(cell) and (fellow := Name.parse(cell).key) in linked:
                    linked.merge(name, fellow)
            if linked.n_subsets < len(linked):
                eyes = [f"eye {linked[name]}" for name in own]
                yield self._claim(Fact.PATIENT, column, self._patients(eyes))

    def _claim(
        self,
        fact: Fact | str,
        column: int | None,
        cells: Sequence[str],
        weight: Weight = Weight.HEADED,
        slot: Slot | None = None,
    ) -> Claim:
        """What `cells`, one for each row, say of the images in one slot or in all."""
        sheet, values, numbers = self.sheet, {}, {}
        gist = Vocabulary(self.source).meaning if fact is Fact.LABEL else str
        for one in [slot] if slot else self.slots:
            for path, rows in one.rows.items():
                if len(rows) > 1 and len({gist(cells[row]) for row in rows}) > 1:
                    at = some(sheet.numbers[row] for row in rows)
                    self.excluded[path] = f"its rows in {sheet.name} disagree: rows {at}"
                if cells[rows[0]] or fact is Fact.LABEL:
                    values[path], numbers[path] = cells[rows[0]], sheet.numbers[rows[0]]
        source = f"the rows of {sheet.name}" if column is None else sheet.place(column)
        source += " (a guess)" if weight is Weight.GUESSED else ""
        return Claim(fact, source, weight, values, f"no row in {sheet.name}", numbers)

    def _patients(self, cells: Sequence[str]) -> list[str]:
        """In a corrected sheet, each is still numbered within the sheet that the row came from."""
        origin = self.sheet.find(ORIGIN)
        origins = [""] * len(cells) if origin is None else self.sheet.column(origin)
        keys = zip(origins, map(patient_key, cells), strict=True)
        return [f"{scope or self.scope} {key}" if key else "" for scope, key in keys]
