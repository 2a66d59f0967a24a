"""The corrected sheet that a review gives: a row for each image, with its label before and after.

It also holds all else that the user's sheets said of the image, so it can take their place.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from glaucolab._core.errors import UserError
from glaucolab._core.words import plain
from glaucolab.data.dataset import Change
from glaucolab.data.labels import columns
from glaucolab.data.labels.facts import Fact, FactTable
from glaucolab.data.labels.headings import role
from glaucolab.data.labels.rows import Slot
from glaucolab.data.labels.sheets import Sheet
from glaucolab.data.labels.vocabulary import Vocabulary, patient_key, split_side
from glaucolab.data.source import DataSource, listed

IMAGE, LABEL, ORIGINAL = "Image", "Label", "Original label"
GRADER, TIME, BLIND, REMARK = "Reviewed by", "Reviewed at", "Reviewed blind", "Review remark"
ORIGIN = "Copied from"  # the sheet within which the row's patient is numbered
HEADINGS = (IMAGE, LABEL, ORIGINAL, GRADER, TIME, BLIND, REMARK, ORIGIN)
_NEEDED = (IMAGE, LABEL, ORIGINAL, BLIND)

WORDS = ("normal", "glaucoma")  # for the labels 0 and 1
UNGRADABLE = "ungradable"
DROPPED = "graded as ungradable in review"

Matched = Sequence[tuple[Sheet, list[Slot]]]  # sheets, with the images of their rows
Row = dict[str, str]


@dataclass(frozen=True)
class Corrected:
    """What corrected sheets say. An image that was dropped keeps its original label here."""

    labels: Mapping[Path, int]
    changes: Mapping[Path, Change]


def is_corrected(sheet: Sheet) -> bool:
    """Whether a review wrote this sheet, which may have been edited and saved again since.

    One that has lost a column is refused, or its changes would pass as the original labels.
    """
    lost = [heading for heading in _NEEDED if not sheet.find_all(heading)]
    if lost and sum(bool(sheet.find_all(heading)) for heading in (ORIGINAL, BLIND, ORIGIN)) > 1:
        raise UserError(
            f'{sheet.name} is a corrected sheet, but has lost its column "{lost[0]}". '
            "Put it back, or download the sheet again from `glaucolab review`."
        )
    return not lost


def read_corrected(table: FactTable, matched: Matched) -> Corrected:
    """The labels of corrected sheets, which overrule all others. Unlabelled images are excluded."""
    labels, changes = {}, {}
    for sheet, (slot,) in matched:
        table.notes.append(f"Labels from {sheet.name}, as corrected in review.")
        after_cells, before_cells, blind = map(
            sheet.column, sheet.find_all([LABEL, ORIGINAL, BLIND])
        )
        for path, (row, *_) in slot.rows.items():
            after, before = (
                _label(cells[row], sheet, row) for cells in (after_cells, before_cells)
            )
            is_blind = plain(blind[row]) == "yes"
            if after != before and not (before is None and is_blind):
                changes[path] = Change(before, after is None, is_blind)
            if (label := before if after is None else after) is not None:
                labels[path] = label
            else:
                table.excluded.setdefault(path, DROPPED if after_cells[row] else "not labelled")
    for path in set(table.files) - set(labels):
        table.excluded.setdefault(path, f"no row in {matched[0][0].name}")
    return Corrected({p: label for p, label in labels.items() if p not in table.excluded}, changes)


def copied_rows(table: FactTable, matched: Matched, source: DataSource) -> dict[Path, Row]:
    """What a folder's sheets say of each image, under headings that fit a row for one image."""
    rows: dict[Path, Row] = defaultdict(dict)
    spellings = {plain(heading): heading for heading in HEADINGS}
    origin = str(matched[0][0].path.resolve()) if matched else ""
    for sheet, slots in matched:
        for slot in slots:
            for heading, cells in _copied_columns(table, sheet, slots, slot, source):
                heading = spellings.setdefault(plain(heading), heading)
                for path, numbers in slot.rows.items():
                    found = (rows[path].get(heading), *(cells[number] for number in numbers))
                    rows[path][heading] = next(filter(None, found), "")
    if not any(columns.headed(sheet, "split") for sheet, _ in matched):
        for claim in table.about(Fact.SPLIT):  # The names of the sheets may have told it.
            for path, part in claim.values.items():
                rows[path].setdefault("Split", part)
    return {path: {ORIGIN: origin} | row for path, row in rows.items()}


def _copied_columns(
    table: FactTable, sheet: Sheet, slots: Sequence[Slot], slot: Slot, source: DataSource
) -> list[tuple[str, list[str]]]:
    """Those for the images in one slot, less the ones that named them and gave their labels."""
    if is_corrected(sheet):
        return [(heading, sheet.column(index)) for index, heading in enumerate(sheet.headings)]
    keys = source.wanted_columns() + listed(source.patient_column)
    asked = {sheet.find(key) for key in keys}
    spent = {s.column for s in slots if role(sheet.headings[s.column]) not in ("patient", "id")}
    sources = [claim.source for claim in table.about(Fact.LABEL)[: len(slots)]]
    fellows = columns.fellow_columns(sheet, slot.column) if len(slots) == 1 else []
    copied: dict[str, list[str]] = {}
    for index, heading in enumerate(sheet.headings):
        is_label = role(heading) == "label" or any(
            s.startswith(sheet.place(index)) for s in sources
        )
        if index not in asked and (index in spent or is_label or not any(sheet.column(index))):
            continue
        if index in fellows and role(heading) != "fellow":
            heading = "Fellow eye"
        side, rest = split_side(heading)  # "IOP left" is also the left eye's "IOP".
        is_own = side and side == slot.side and rest and sheet.find(rest) is None
        for name in [heading, rest] if is_own else [heading]:
            is_taken = plain(name) in map(plain, HEADINGS)
            copied[f"{name} (as given)" if is_taken else name] = sheet.column(index)
    if slot.side and not columns.eye_columns(sheet):
        copied["Eye"] = [slot.side] * len(sheet.rows)
    if len(slots) > 1:  # The two eyes of a row must stay one patient's.
        named = sheet.find_all(source.patient_column) or columns.headed(sheet, "patient")
        heading = sheet.headings[named[0]] if named else "Patient"
        cells = copied.get(heading, [""] * len(sheet.rows))
        copied[heading] = [
            cell if patient_key(cell) else f"{sheet.name} row {number}"
            for cell, number in zip(cells, sheet.numbers, strict=True)
        ]
    return list(copied.items())


_COMMON = Vocabulary(DataSource())  # The user's keys are about the words of their own sheet.


def _label(text: str, sheet: Sheet, row: int) -> int | None:
    if plain(text) in ("", UNGRADABLE):
        return None
    if meaning := _COMMON.meaning(text):
        return int(meaning.value)
    raise UserError(
        f'{sheet.name}, row {sheet.numbers[row]}: "{text[:80]}" is not a known label. '
        f"In a corrected sheet, write {', '.join(WORDS)} or {UNGRADABLE}."
    )
