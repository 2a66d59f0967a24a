"""One data folder: its images, and every source of facts about them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from glob import glob
from itertools import combinations
from pathlib import Path

from glaucolab._core.errors import UserError
from glaucolab._core.words import plain, quoted, some
from glaucolab.data.dataset import Change
from glaucolab.data.images.dicom import Subject
from glaucolab.data.images.files import is_clutter
from glaucolab.data.labels.cells import Cells
from glaucolab.data.labels.corrections import IMAGE, LABEL, is_corrected, read_corrected
from glaucolab.data.labels.facts import Claim, Fact, FactTable, Weight
from glaucolab.data.labels.headings import role
from glaucolab.data.labels.paths import Layout
from glaucolab.data.labels.patients import header_claims
from glaucolab.data.labels.patterns import Pattern
from glaucolab.data.labels.rows import RowMatcher, Slot, files_by_eye
from glaucolab.data.labels.sheets import SHEET_SUFFIXES, Sheet, read_sheets
from glaucolab.data.labels.splits import pooling_note, split_part
from glaucolab.data.labels.vocabulary import Vocabulary
from glaucolab.data.source import DataSource

MOST_SHEETS = 20  # that are looked into unasked


class Folder:
    """Gathers the claims about a folder's images into `table`.

    `sheets` are those given by `sheet_key`; with none, the folder's own are read. Patients' numbers
    count within `scope`. `is_photograph` is asked only about files that would stop the run.
    """

    def __init__(
        self,
        table: FactTable,
        source: DataSource,
        sheets: list[str],
        sheet_key: str,
        scope: str,
        is_photograph: Callable[[Path], bool],
    ) -> None:
        self.table, self._source, self._sheet_key = table, source, sheet_key
        self._scope, self._is_photograph = scope, is_photograph
        self._is_given = bool(sheets)
        self._vocabulary = Vocabulary(source)
        self._layout = Layout(table, self._vocabulary)
        self.sheets: list[Sheet] = []
        self.matched: list[tuple[Sheet, list[Slot]]] = []  # those that are about these images
        self.patterned: dict[Path, dict[str, str]] = {}  # what `data.pattern` read in each path
        self.changes: Mapping[Path, Change] = {}  # by a review; `labels` finds them

        if source.pattern:
            pattern = Pattern(str(source.pattern), source.wanted_columns())
            self.patterned = pattern.add_claims(table, scope)
        table.claims += self._layout.claims()
        given = [path for text in sheets for path in _sheets_named(text, sheet_key)]
        self._read(given or _sheets_in(table.folder, "*"))
        if not given and not table.about(Fact.LABEL):
            self._read(_sheets_in(table.folder, "*/*"))
        if not table.about(Fact.LABEL):
            table.claims.append(self._layout.class_folders())

    def labels(self, required: bool) -> Mapping[Path, int | None]:
        """The label of each image that is not excluded; None for all if there are none."""
        if reviewed := [(sheet, slots) for sheet, slots in self.matched if is_corrected(sheet)]:
            corrected = read_corrected(self.table, reviewed)
            self.changes = corrected.changes
            return corrected.labels
        claims = self.table.about(Fact.LABEL)
        if self._is_given:  # Whoever names a sheet does not mean the folders' labels.
            claims = [claim for claim in claims if claim.rows or claim.weight is Weight.STATED]
        if claims:
            meanings = self.table.settle_labels(self._vocabulary, self._is_photograph)
            return {path: meaning.value for path, meaning in meanings.items()}
        if required or self._is_given:
            raise UserError(self._why_no_labels())
        self.table.notes.append(self._why_no_labels())
        return {path: None for path in self.table.files if path not in self.table.excluded}

    def add_photographs(self, subjects: Mapping[Path, Subject]) -> None:
        """Add the claims that must wait until the files have been opened."""
        claims = [
            *header_claims(subjects, self._scope),
            *self._layout.patient_claims(list(subjects), self._scope),
        ]
        guesses = self._source.guesses_patients
        self.table.claims += [claim for claim in claims if guesses or claim.fact is Fact.EYE]

    def columns(self) -> dict[str, Mapping[Path, str]]:
        """The values of each column that a key asks for. `eye` and `split` need no sheet."""
        eyes = self.table.settle(Fact.EYE)
        parts = self.table.settle(Fact.SPLIT, split_part)
        is_pooled = not (self._source.split_column or self._source.test_path)
        if is_pooled and (note := pooling_note(parts.values())):
            self.table.notes.append(note)
        built_in = {"eye": eyes, "split": parts}
        return {
            heading: built_in.get(heading, {}) | self.table.settle(heading, plain)
            for heading in self._source.wanted_columns()
        }

    def _read(self, paths: list[Path]) -> None:
        if not paths:
            return
        if len(paths) > MOST_SHEETS and not self._is_given:
            raise UserError(
                f"{self.table.folder} has {len(paths):,} sheets: {some(p.name for p in paths)}. "
                f"Choose with {self._sheet_key}."
            )
        table, source = self.table, self._source
        eyes = files_by_eye(self.patterned, self._layout.sided_names())
        rows = RowMatcher(table, source, eyes, self._is_photograph)
        labelled: list[tuple[Sheet, set[Path]]] = []
        for sheet in (sheet for path in paths for sheet in read_sheets(path, rows.is_file)):
            self.sheets.append(sheet)
            own = replace(source, image_column=IMAGE, label_column=LABEL)
            keys = own if is_corrected(sheet) else source
            if slots := rows.slots(sheet, keys.image_column):
                self.matched.append((sheet, slots))
                # A sheet's patients are the same people wherever that sheet is used.
                scope = str(self.matched[0][0].path.resolve())
                claims = [
                    *Cells(sheet, slots, keys, scope, self._is_given, table.excluded).claims()
                ]
                table.claims += claims
                labels = [claim for claim in claims if claim.fact is Fact.LABEL and claim.weight]
                labelled.append((sheet, {path for claim in labels for path in claim.values}))
        if len(labelled) > 1:
            self._refuse_rivals(labelled)
            table.claims += [
                Claim(
                    Fact.SPLIT, f"the name {sheet.name}", Weight.PLAIN, dict.fromkeys(images, word)
                )
                for sheet, images in labelled
                for word in filter(split_part, re.split(r"[\W_]", sheet.title))
            ]

    def _refuse_rivals(self, labelled: list[tuple[Sheet, set[Path]]]) -> None:
        for (one, ours), (other, theirs) in combinations(labelled, 2):
            if ours & theirs:
                way_out = "Save one by itself" if one.path == other.path else "Choose one"
                image = self.table.name(min(ours & theirs))
                raise UserError(
                    f"{one.name} and {other.name} both label {image}. "
                    f"{way_out}, and give it as {self._sheet_key}."
                )

    def _why_no_labels(self) -> str:
        folder, key = self.table.folder, self._sheet_key
        if self.matched:
            used, _ = self.matched[0]
            return (
                f"{used.name} has no column that plainly holds the labels. Choose one of "
                f"{quoted(used.headings)} with data.label_column, or say where the "
                "paths hold them with a data.pattern such as {label}/{}."
            )
        example = self.table.name(self.table.files[0])
        if self.sheets:
            # A first row in which no heading is known may be a patient's.
            headings = self.sheets[0].headings
            columns = f" Its columns are {quoted(headings)}." * any(map(role, headings))
            return (
                f"{self.sheets[0].name} names none of the images in {folder}, such as {example}. "
                f"Check {key} and data.image_column. If rows name patients, give the paths' form "
                f"with data.pattern, and the labels' columns with data.label_column.{columns}"
            )
        nearby = _sheets_in(folder.parent, "*")
        top = len(folder.parts)
        folders = sorted({name for path in self.table.files for name in path.parts[top:-1][:2]})
        choice = f"say which of {quoted(folders)} is which with data.positive and data.negative, "
        return (
            f"{folder} has no label sheet and no class folders such as glaucoma/ and normal/. "
            f"Give a sheet with {key}{f'={nearby[0]}' if len(nearby) == 1 else ''}, "
            f"{choice if len(folders) > 1 else ''}"
            f"or say where a name such as {example} holds the label with data.pattern."
        )


def _sheets_named(text: str, key: str) -> list[Path]:
    """A sheet, the sheets in a folder, or those that fit a glob."""
    path = Path(text).expanduser()
    if path.is_dir():
        found = _sheets_in(path, "*")
    elif "*" in text and not path.exists():
        found = sorted(Path(name) for name in glob(str(path)) if not is_clutter(Path(name).name))  # noqa: PTH207
    else:
        return [path]
    if not found:
        raise UserError(f"{key}: there is no CSV, TSV or Excel sheet in {text}. Check the path.")
    return found


def _sheets_in(folder: Path, where: str) -> list[Path]:
    found = (path for path in folder.glob(where) if path.suffix.lower() in SHEET_SUFFIXES)
    return sorted(
        path for path in found if not any(map(is_clutter, path.relative_to(folder).parts))
    )
