"""Which of a sheet's columns hold the image, the label and the patient."""

from collections.abc import Sequence

from glaucolab.data.headings import Role, role
from glaucolab.data.matching import Matcher
from glaucolab.data.sheets import Sheet
from glaucolab.data.words import Meaning, Vocabulary, diagnosis, plain, quoted
from glaucolab.errors import UserError


def image_column(sheet: Sheet, matcher: Matcher) -> int | None:
    """The column that names most of the files; None if no column names any."""
    for columns in (_headed(sheet, "image"), range(len(sheet.headings))):
        counts = {index: matcher.count(sheet.column(index)) for index in columns}
        if most := max(counts.values(), default=0):
            best = [index for index, count in counts.items() if count == most]
            # A name with and without its extension is one choice, not two.
            by_files = {_files(sheet.column(index), matcher): index for index in reversed(best)}
            return _only(sheet, sorted(by_files.values()), "image")
    return None


def label_column(sheet: Sheet, vocabulary: Vocabulary, others: Sequence[int]) -> int | None:
    """The one among `others` that is headed as a label, else holds diagnoses, else stands alone."""
    values = {
        index: set(sheet.column(index)) - {""}
        for index in others
        if diagnosis(sheet.headings[index]) is not Meaning.NORMAL
    }
    headed = [index for index in _headed(sheet, "label") if index in values]
    readable = [index for index in values if any(map(vocabulary.meaning, values[index]))]
    diagnoses = [index for index in readable if any(map(diagnosis, values[index]))]
    alone = readable if sum(map(bool, values.values())) == 1 else []
    both = [index for index in headed if index in readable]
    return _only(sheet, both or headed or diagnoses or alone, "label")


def patient_column(sheet: Sheet, image: int) -> int | None:
    """The column headed as the patient, else an "ID" or "Case" whose values repeat."""
    repeating = [
        index
        for index, heading in enumerate(sheet.headings)
        if plain(heading) in ("id", "case", "caseid") and index != image
        if len(set(values := sheet.column(index))) < len(values)
    ]
    return _only(sheet, _headed(sheet, "patient") or repeating, "patient")


def _headed(sheet: Sheet, wanted: Role) -> list[int]:
    return [index for index, heading in enumerate(sheet.headings) if role(heading) == wanted]


def _files(names: list[str], matcher: Matcher) -> tuple[object, ...]:
    fits = matcher.match(names)
    return tuple(tuple(fits[name][:1]) for name in names)


def _only(sheet: Sheet, columns: Sequence[int], what: Role) -> int | None:
    if len(columns) > 1:
        headings = quoted(sheet.headings[index] for index in columns)
        raise UserError(
            f"{sheet.path.name} has several columns that could be the {what}: {headings}. "
            f"Choose one with data.{what}_column."
        )
    return columns[0] if columns else None
