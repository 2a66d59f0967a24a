"""Each image's covariates, from the sheets whose rows are about it."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from os.path import commonpath, normpath
from pathlib import Path

from glaucolab._core.errors import UserError
from glaucolab._core.words import plain, quoted
from glaucolab.data.covariates import MEASURED_CDR, Cell, Covariate, Value, level_key, unit_in
from glaucolab.data.labels.columns import headed
from glaucolab.data.labels.corrections import Matched
from glaucolab.data.labels.facts import Fact, FactTable, Weight
from glaucolab.data.labels.headings import role
from glaucolab.data.labels.paths import Layout
from glaucolab.data.labels.rows import RowMatcher, Slot, files_by_eye
from glaucolab.data.labels.sheets import Sheet, read_sheets
from glaucolab.data.labels.vocabulary import Vocabulary, split_side
from glaucolab.data.source import DataSource

Column = tuple[Sheet, list[tuple[Path, Cell]]]  # An image with several rows has several cells.

_BRACKETS = re.compile(r"\s*[(\[](.*)[)\]]")


class ClinicalSheets:
    """The cells that sheets hold for some of a folder's files."""

    def __init__(self, table: FactTable, matched: Matched, files: Collection[Path]) -> None:
        self._table, self._matched, self._files = table, matched, files

    def cells(self, name: str) -> list[Cell]:
        return [cell for _, column in self._columns(name) for _, cell in column]

    def values(self, covariates: Sequence[Covariate]) -> dict[Path, dict[str, Value]]:
        """Every covariate's value, for each file that has a row with any of them."""
        each = {covariate.name: self._values(covariate) for covariate in covariates}
        files = {path for values in each.values() for path in values}
        return {path: {name: each[name].get(path) for name in each} for path in files}

    def _values(self, covariate: Covariate) -> dict[Path, Value]:
        values: dict[Path, Value] = {}
        sources: dict[Path, Cell] = {}
        for sheet, column in self._columns(covariate.name):
            around = (text for index in range(len(sheet.headings)) for text in sheet.column(index))
            read = covariate.read([cell for _, cell in column], around)
            for (path, cell), value in zip(column, read, strict=True):
                if values.get(path) is None:
                    values[path], sources[path] = value, cell
                elif value is not None and _gist(value) != _gist(values[path]):
                    raise UserError(
                        f'{self._table.name(path)} has "{sources[path].text[:80]}" in '
                        f'{sources[path].place}, and "{cell.text[:80]}" in {cell.place}. '
                        "Keep the value from the day of the photograph."
                    )
        return values

    def _columns(self, name: str) -> list[Column]:
        if columns := [c for sheet, slots in self._matched for c in self._in(sheet, slots, name)]:
            return columns
        headings = dict.fromkeys(h for sheet, _ in self._matched for h in sheet.headings)
        way_out = f"Add it, or mend its heading. The columns are {quoted(headings)}."
        is_ratio = re.search("cdr|ratio", plain(name))
        raise UserError(
            f'The covariate "{name}" is in no sheet of the images in {self._table.folder}. '
            + (way_out if headings else "Put one there, or name it with the labels.")
            + f" The ratio that glaucolab measures is called {MEASURED_CDR}." * bool(is_ratio)
        )

    def _in(self, sheet: Sheet, slots: Sequence[Slot], name: str) -> Iterator[Column]:
        for slot in slots:
            if (index := _column_for(sheet, name, slot.side)) is not None:
                self._refuse_other_facts(sheet, index)
                texts, place = sheet.column(index), sheet.place(index)
                stated = _BRACKETS.search(sheet.headings[index])
                unit = unit_in(stated[1]) if stated else ""
                cells = [
                    (path, Cell(texts[row], f"{place}, row {sheet.numbers[row]}", unit))
                    for path, rows in slot.rows.items()
                    for row in rows
                    if path in self._files
                ]
                yield sheet, cells

    def _refuse_other_facts(self, sheet: Sheet, index: int) -> None:
        place, labels = sheet.place(index), self._table.about(Fact.LABEL)
        patients = [c for c in self._table.about(Fact.PATIENT) if c.weight > Weight.GUESSED]
        if any(c.source.startswith(place) and c.weight == labels[0].weight for c in labels):
            raise UserError(f"The labels come from {place}. Take it out of data.covariates.")
        if role(sheet.headings[index]) == "patient" or place in [c.source for c in patients]:
            raise UserError(f"The {place} identifies patients. Take it out of data.covariates.")


def read_covariates(
    path: Path, files: Sequence[Path], covariates: Sequence[Covariate]
) -> list[Mapping[str, Value] | None]:
    """What one sheet holds for each of these files, or None for a file without a row."""
    places = [Path(normpath(file.absolute())) for file in files]
    table = FactTable(Path(commonpath(p.parent for p in places)), list(dict.fromkeys(places)))
    source = DataSource()
    eyes = files_by_eye({}, Layout(table, Vocabulary(source)).sided_names())
    rows = RowMatcher(table, source, eyes, lambda file: True)

    def slots_of(sheet: Sheet) -> list[Slot]:
        """In a sheet about other images, a patient's or a visit's number may be a file's name."""
        naming = [index for index in headed(sheet, "image") if any(sheet.column(index))]
        slots = rows.slots(sheet)
        return slots if not naming or any(slot.column in naming for slot in slots) else []

    sheets = read_sheets(path, rows.is_file)
    if not (matched := [(sheet, slots) for sheet in sheets if (slots := slots_of(sheet))]):
        raise UserError(
            f"{path.name} names none of the images, such as {table.name(places[0])}. "
            "Give it a column headed Image, with each file's name."
        )
    values = ClinicalSheets(table, matched, set(places)).values(covariates)
    return [values.get(place) for place in places]


def _column_for(sheet: Sheet, name: str, side: str | None) -> int | None:
    """`iop` finds "IOP", else "IOP (mmHg)", or "IOP left" for the left eye in a row of both."""
    if (exact := sheet.find(name)) is not None:
        return exact
    found = []
    for index, heading in enumerate(sheet.headings):
        own_side, rest = split_side(heading)
        words = rest if side and own_side == side else heading
        bare = [plain(_BRACKETS.sub("", text)) for text in (words, name)]
        if plain(name) in (plain(words), bare[0]) or plain(words) == bare[1]:
            found.append(index)
    if len(found) > 1:
        raise UserError(
            f'{sheet.name} has several columns that could be "{name}": '
            f'{quoted(sheet.headings[index] for index in found)}. Head one of them "{name}".'
        )
    return found[0] if found else None


def _gist(value: Value) -> Value:
    return level_key(value) if isinstance(value, str) else value
