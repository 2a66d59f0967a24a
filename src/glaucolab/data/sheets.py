"""The one sheet reader: a file as people save it, to headings and rows of clean text."""

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from glaucolab.data import grids
from glaucolab.data.headings import role
from glaucolab.data.matching import Name
from glaucolab.data.words import diagnosis, plain, some
from glaucolab.errors import UserError

SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls")
SEPARATORS = ",;\t|"
TITLE_ROWS = 30  # the most filled rows that may stand above the headings

_QUOTES = "\"'`\u2018\u2019\u201c\u201d\u201e\u00ab\u00bb"
_INVISIBLE = re.compile("[\0-\x08\x0e-\x1b\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")


@dataclass(frozen=True)
class Sheet:
    path: Path
    headings: list[str]
    numbers: list[int]  # of the rows, as a spreadsheet shows them
    rows: grids.Grid

    def column(self, index: int) -> list[str]:
        return [_text(row[index]) if index < len(row) else "" for row in self.rows]

    def find(self, heading: str) -> int | None:
        """The column with this heading, whatever its letter case and spacing."""
        found = [i for i, text in enumerate(self.headings) if plain(text) == plain(heading)]
        if len({tuple(self.column(index)) for index in found}) > 1:
            raise UserError(f'{self.path.name} has {len(found)} columns "{heading}". Rename one.')
        return found[0] if found else None


def read_sheet(path: Path) -> Sheet:
    """Read CSV, TSV or Excel, by content. Title rows and blank rows are passed over."""
    data = grids.read_sheet_file(path)
    grid = _table_tab(path, data) if grids.is_workbook(data) else _separated(path, data)
    filled = [(number, row) for number, row in enumerate(grid, 1) if any(map(_text, row))]
    if not filled:
        raise UserError(f"{path.name} is empty. Give a sheet with a row for each image.")
    top = [row for _, row in filled[: TITLE_ROWS + 1]]
    start = max(range(len(top)), key=lambda index: _heading_score(top[index]))
    headings = [_text(cell) for cell in top[start]]
    below = {_text(cell) for row in top[start + 1 :] for cell in row}
    is_data = any(_is_value(text) or (diagnosis(text) and text in below) for text in headings)
    if is_data and not _heading_score(top[start])[0]:
        headings, start = [], -1
    body = filled[start + 1 :]
    headings += [""] * (max((len(row) for _, row in body), default=0) - len(headings))
    return Sheet(
        path,
        [heading or f"column {number}" for number, heading in enumerate(headings, 1)],
        [number for number, _ in body],
        [row for _, row in body],
    )


def _separated(path: Path, data: bytes) -> grids.Grid:
    """Split by the separator under which the top of the file looks most like a table."""
    text = grids.decode_text(path, data)

    def fitness(separator: str) -> tuple[int, int]:
        top = grids.split_text(path, text[:50_000], separator)
        return _table_score(top), sum(len(row) > 1 for row in top)

    return grids.split_text(path, text, max(SEPARATORS, key=fitness))


def _table_tab(path: Path, data: bytes) -> grids.Grid:
    tabs = {name: grid for name, grid in grids.read_tabs(path, data).items() if grid}
    scores = {name: (_table_score(grid), len(grid[0]) > 1) for name, grid in tabs.items()}
    best = [name for name, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        raise UserError(
            f"{path.name} has several tabs that could hold the labels: {some(best)}. "
            "Save the right one as a file of its own, and give it as data.labels."
        )
    return tabs[best[0]] if best else []


def _table_score(grid: grids.Grid) -> int:
    top = islice((row for row in grid if any(row)), TITLE_ROWS + 1)
    return max((_heading_score(row)[0] for row in top), default=0)


def _heading_score(row: list[Any]) -> tuple[int, int]:
    """How much a row looks like headings: the roles that it names, then its words."""
    cells = [text for cell in row if (text := _text(cell))]
    if len(cells) < 2:
        return 0, 0
    words = [cell for cell in cells if not _is_value(cell)]
    # "Glaucoma" heads a column as often as it fills one, so it says nothing here.
    return len({role(word) for word in words if not diagnosis(word)} - {None}), len(words)


def _is_value(text: str) -> bool:
    return bool(re.fullmatch(r"-?[\d.,]+", text) or Name.parse(text).suffix)


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    text = " ".join(_INVISIBLE.sub("", str(cell)).split())
    # ="007" is how an export keeps a spreadsheet from dropping the zeros.
    return text.removeprefix('="').strip(_QUOTES + " ")
