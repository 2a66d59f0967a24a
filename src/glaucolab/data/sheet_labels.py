"""Labels, patients and other columns from a sheet."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from glaucolab.cache import digest
from glaucolab.data import columns
from glaucolab.data.headings import role
from glaucolab.data.labelling import Facts, Labelling, unknown_labels
from glaucolab.data.matching import Matcher
from glaucolab.data.sheets import Sheet
from glaucolab.data.source import DataSource, listed
from glaucolab.data.splits import held_out_parts, pooled_split
from glaucolab.data.words import Meaning, Vocabulary, counted, diagnosis, patient_key, plain, some
from glaucolab.errors import UserError


@dataclass(frozen=True)
class _Chosen:
    image: int
    label: int | None
    patient: int | None


def label_by_sheet(sheet: Sheet, folder: Path, files: list[Path], source: DataSource) -> Labelling:
    """The facts of each file that has a row. There are none if the sheet names no file."""
    matcher, vocabulary = Matcher(folder, files), Vocabulary(source)
    chosen = _choose(sheet, matcher, source)
    if chosen is None:
        return Labelling()
    rows_of, orphans = _rows_by_file(sheet, chosen, matcher)
    labels = None if chosen.label is None else sheet.column(chosen.label)
    meanings = {text: vocabulary.meaning(text) for text in set(labels or ())}
    patients = _patients(sheet, chosen.patient)
    extras = _extra_columns(sheet, chosen.patient, source.wanted_columns())

    def facts(row: int) -> Facts:
        meaning = meanings[labels[row]] if labels else None
        return Facts(meaning, patients[row], {key: cells[row] for key, cells in extras.items()})

    unknown = defaultdict(list)
    for row in sorted(row for rows in rows_of.values() for row in rows):
        if labels and meanings[labels[row]] is None:
            unknown[labels[row]].append(f"{sheet.path.name}, row {sheet.numbers[row]}")
    if unknown:
        raise unknown_labels(unknown, "Fix the cell")

    result = Labelling(notes=[_understood(sheet, chosen), *_split_hints(sheet, source)])
    if orphans:
        result.notes.append(f"{counted(len(orphans), 'row')} with no file: {some(orphans)}.")
    for path, rows in rows_of.items():
        if all(facts(row) == facts(rows[0]) for row in rows):
            result.facts[path] = facts(rows[0])
        else:
            numbers = some(sheet.numbers[row] for row in rows)
            result.excluded[path] = f"its rows in {sheet.path.name} disagree: rows {numbers}"
    if labels and rows_of:
        result.excluded |= {p: f"no row in {sheet.path.name}" for p in files if p not in rows_of}
    return result


def _choose(sheet: Sheet, matcher: Matcher, source: DataSource) -> _Chosen | None:
    def named(heading: str | None) -> int | None:
        return None if heading is None else sheet.find(str(heading))

    if (image := named(source.image_column)) is None:
        image = columns.image_column(sheet, matcher)
    if image is None:
        return None
    if (patient := named(source.patient_column)) is None:
        patient = columns.patient_column(sheet, image)
    if (label := named(source.label_column)) is None:
        others = [index for index in range(len(sheet.headings)) if index not in (image, patient)]
        label = columns.label_column(sheet, Vocabulary(source), others)
    elif diagnosis(sheet.headings[label]) is Meaning.NORMAL and not listed(source.positive):
        raise UserError(
            f'{sheet.path.name}: under "{sheet.headings[label]}", 1 or yes may mean no glaucoma. '
            "Say which values are which with data.positive and data.negative."
        )
    return _Chosen(image, label, patient)


def _rows_by_file(
    sheet: Sheet, chosen: _Chosen, matcher: Matcher
) -> tuple[dict[Path, list[int]], list[str]]:
    """The rows of each file, and descriptions of the rows that have none."""
    names = sheet.column(chosen.image)
    fits = matcher.match(names)
    rows_of, orphans = defaultdict(list), []
    for row, (number, name) in enumerate(zip(sheet.numbers, names, strict=True)):
        if len(fits[name]) > 1:
            both = some(path.relative_to(matcher.folder).as_posix() for path in fits[name])
            raise UserError(
                f"{sheet.path.name}, row {number}: the name fits several files: {both}. "
                "Write it in full, with folder and extension, or pick files with data.include."
            )
        if fits[name]:
            rows_of[fits[name][0]].append(row)
        elif name != sheet.headings[chosen.image]:
            is_private = chosen.image == chosen.patient
            orphans.append(f"row {number}" if is_private or not name else f"{name} (row {number})")
    return rows_of, orphans


def _patients(sheet: Sheet, column: int | None) -> Sequence[str | None]:
    """Hashed with the sheet's place, since another sheet's patient 1 is another person."""
    if column is None:
        return [None] * len(sheet.rows)
    cells, place = sheet.column(column), sheet.path.resolve()
    hashes = {cell: digest(place, key) for cell in set(cells) if (key := patient_key(cell))}
    return [hashes.get(cell) for cell in cells]


def _extra_columns(sheet: Sheet, patient: int | None, wanted: list[str]) -> dict[str, list[str]]:
    extras = {}
    for heading in wanted:
        if (index := sheet.find(heading)) is None:
            continue
        if index == patient or role(heading) == "patient":
            raise UserError(
                f'"{heading}" identifies patients, and the values of data.subgroups and '
                "data.split_column are stored with each run. Use a column such as sex or camera."
            )
        spellings: dict[str, str] = {}  # "Male" and "male" are one subgroup
        extras[heading] = [spellings.setdefault(plain(c), c) for c in sheet.column(index)]
    return extras


def _understood(sheet: Sheet, chosen: _Chosen) -> str:
    parts = [
        f"no {what} column" if index is None else f'{what}s in "{sheet.headings[index]}"'
        for what, index in vars(chosen).items()
    ]
    return f"{sheet.path.name}: {', '.join(parts)}."


def _split_hints(sheet: Sheet, source: DataSource) -> list[str]:
    if source.split_column or source.test_path:
        return []
    return [
        pooled_split(f'The split in "{heading}"', heading, tests)
        for index, heading in enumerate(sheet.headings)
        if role(heading) == "split" and (tests := held_out_parts(sheet.column(index)))
    ]
