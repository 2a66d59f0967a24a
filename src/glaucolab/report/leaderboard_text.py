"""A leaderboard for a terminal, a script or a manuscript."""

import json
import logging
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import pandas as pd
from tabulate import LATEX_ESCAPE_RULES, tabulate

from glaucolab.evaluation.metrics import kappa_band
from glaucolab.report import wording
from glaucolab.report.csv_text import to_csv
from glaucolab.report.leaderboard import Entry, Leaderboard, Table

WIDTH = 100
TERMINAL_ROWS = 40

log = logging.getLogger(__name__)


def leaderboard_text(board: Leaderboard, format: str = "table") -> str:
    """As table, csv, json, markdown or latex."""
    if format == "table":
        blocks = [*map(_terminal, board.tables), *(_wrapped([note]) for note in board.notes)]
        return "\n\n".join(blocks)
    for note in board.notes:
        log.info("%s", note)
    if format in ("markdown", "latex"):
        return "\n\n".join(map(_markdown if format == "markdown" else _latex, board.tables))
    records = [record for table in board.tables for record in _records(table)]
    if format == "csv":
        return to_csv(pd.DataFrame(records)).removesuffix("\n")
    return "[\n" + ",\n".join(map(json.dumps, records)) + "\n]"


def _terminal(table: Table) -> str:
    entries = table.entries[:TERMINAL_ROWS]
    words = [table.configuration(entry) for entry in entries]
    widths = [max(map(len, column)) for column in zip(*words, strict=True)]
    names = [" ".join(map(str.ljust, row, widths)) for row in words]

    def grid(names: Sequence[str]) -> str:
        rows = [
            [wording.marked_id(table, entry), name, *_figures(table, entry)]
            for entry, name in zip(entries, names, strict=True)
        ]
        return tabulate(rows, ["run", "setup", *_titles(table)], disable_numparse=True)

    bare = grid([""] * len(entries)).splitlines()[1]  # the rule, which shows each column's width
    room = WIDTH - len(bare) + len(bare.split()[1])
    if sum(widths) + len(widths) - 1 > room:
        names = [textwrap.fill(" ".join(name.split()), room) for name in names]
    hidden = len(table.entries) - len(entries)
    more = [f"... and {hidden:,} more, which --format csv lists."] * (hidden > 0)
    above = _wrapped([wording.heading(table), *wording.shared_options(table)])
    below = _wrapped([*more, *_remarks(table)])
    return "\n\n".join([above, grid(names), below])


def _markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))

    header, *rows = ([escape(cell) for cell in row] for row in _manuscript_rows(table))
    grid = tabulate(rows, header, "github", disable_numparse=True)
    heading, *notes = map(escape, _caption(table))
    return "\n\n".join([f"**{heading}**", grid, *notes])


def _latex(table: Table) -> str:
    """Needs the booktabs package."""
    header, *rows = _manuscript_rows(table)
    grid = tabulate(rows, header, "latex_booktabs", disable_numparse=True)
    caption = " ".join(_caption(table)).translate(str.maketrans(LATEX_ESCAPE_RULES))
    lines = [r"\begin{table}", r"\centering\small", rf"\caption{{{caption}}}", grid, r"\end{table}"]
    return "\n".join(lines)


def _manuscript_rows(table: Table) -> Iterator[list[str]]:
    yield ["run", *table.varying, *_titles(table)]
    for entry in table.entries:
        choices = (entry.params.get(key, "") for key in table.varying)
        yield [wording.marked_id(table, entry), *choices, *_figures(table, entry)]


def _caption(table: Table) -> list[str]:
    return [f"{wording.heading(table)}.", *wording.shared_options(table), *_remarks(table)]


def _records(table: Table) -> list[dict[str, object]]:
    """Flat and whole, for scripts. Ranks count within one value of `comparable`."""
    records: list[dict[str, object]] = [
        {"run_id": entry.run_id, "run_name": entry.name, "rank": rank}
        | {axis: entry.params[axis] for axis in table.axes}
        | dict(sorted(entry.metrics.items()))
        | {
            "kappa_band": kappa_band(entry.metrics["kappa"]),
            "tied_with_best": entry.tied_with_best,
            "optimistic": table.optimistic,
            "demo": table.demo,
            "data": table.data["name"],
            "protocol": table.protocol,
            "comparable": table.comparable,
            "command": entry.command,
            **entry.params,
        }
        for rank, entry in enumerate(table.entries, 1)
    ]
    for name, estimate in {"corrected_auc": table.corrected, "auc_lead": table.difference}.items():
        for part, value in (asdict(estimate) if estimate else {}).items():
            records[0][name if part == "value" else f"{name}_{part}"] = value
    return records


def _remarks(table: Table) -> list[str]:
    return [*wording.footnotes(table), *wording.conclusions(table), *wording.cautions(table)]


def _titles(table: Table) -> list[str]:
    return ["AUC (95% interval)", *table.columns.values()]


def _figures(table: Table, entry: Entry) -> list[str]:
    others = (wording.figure(entry.metrics, name) for name in table.columns)
    return [wording.with_interval(entry.metrics, "auc"), *others]


def _wrapped(lines: Sequence[str]) -> str:
    return "\n".join(textwrap.fill(line, WIDTH) for line in lines)
