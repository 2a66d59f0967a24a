"""A leaderboard for a terminal, a script or a manuscript."""

import json
import logging
import textwrap
from collections.abc import Sequence
from dataclasses import asdict

import pandas as pd
from tabulate import tabulate

from glaucolab.evaluation.metrics import KAPPA_SCALE, kappa_band
from glaucolab.report import wording
from glaucolab.report.csv_text import to_csv
from glaucolab.report.grids import WIDTH
from glaucolab.report.leaderboard import Entry, Leaderboard, Scores, Table
from glaucolab.report.markup import latex_text, markdown_text

TERMINAL_ROWS = 40
_NARROWEST_SETUP = 8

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
        sheet = pd.DataFrame(records)
        return to_csv(sheet.assign(cautions=sheet["cautions"].map(" ".join))).removesuffix("\n")
    return "[\n" + ",\n".join(map(json.dumps, records)) + "\n]"


def _terminal(table: Table) -> str:
    above = _wrapped([wording.heading(table), *_introduction(table)])
    grids = [_terminal_grid(table, scores) for scores in table.scores]
    grids += [subgroups.terminal()] if (subgroups := wording.subgroups(table)) else []
    return "\n\n".join([above, *grids, _wrapped(_remarks(table))])


def _terminal_grid(table: Table, scores: Scores) -> str:
    entries = scores.entries[:TERMINAL_ROWS]
    words = [table.configuration(entry) for entry in entries]
    widths = [max(map(len, column)) for column in zip(*words, strict=True)]
    names = [" ".join(map(str.ljust, row, widths)) for row in words]

    def grid(names: Sequence[str]) -> str:
        rows = [
            [wording.marked_id(scores, entry), name, *map("\n".join, _stacked(scores, entry))]
            for entry, name in zip(entries, names, strict=True)
        ]
        return tabulate(rows, ["run", "setup", *scores.columns.values()], disable_numparse=True)

    bare = grid([""] * len(entries)).splitlines()[1]  # the rule, which shows each column's width
    room = max(WIDTH - len(bare) + len(bare.split()[1]), _NARROWEST_SETUP)
    if sum(widths) + len(widths) - 1 > room:
        names = [textwrap.fill(" ".join(name.split()), room) for name in names]
    hidden = len(scores.entries) - len(entries)
    more = [f"... and {hidden:,} more, which --format csv lists."] * (hidden > 0)
    return "\n".join([_wrapped([scores.title]), grid(names), *more])


def _markdown(table: Table) -> str:
    escape = markdown_text
    blocks = [f"**{escape(wording.heading(table))}.**", *map(escape, _introduction(table))]
    for scores in table.scores:
        rows = [
            [
                *_labels(table, scores, entry),
                *(wording.with_interval(entry.metrics, n) for n in scores.columns),
            ]
            for entry in scores.entries
        ]
        header, *body = ([*map(escape, row)] for row in [_header(table, scores), *rows])
        grid = tabulate(body, header, "github", disable_numparse=True)
        blocks += [f"**{escape(scores.title)}**", grid]
    return "\n\n".join([*blocks, *map(escape, _remarks(table))])


def _latex(table: Table) -> str:
    """A table for each set, with each interval below its figure. Needs the booktabs package."""
    first = [f"{wording.heading(table)}.", *_introduction(table), *_remarks(table)]
    # The marks and the data's cautions are about the cross-validation, not about a test set.
    later = [wording.INTERVALS, *(f"[{mark}]" for mark in table.marks)]
    lines: list[str] = []
    for scores in table.scores:
        rows = []
        for entry in scores.entries:
            labels, (figures, intervals) = (
                _labels(table, scores, entry),
                zip(*_stacked(scores, entry), strict=True),
            )
            rows += [[*labels, *figures], [*[""] * len(labels), *intervals]]
        grid = tabulate(rows, _header(table, scores), "latex_booktabs", disable_numparse=True)
        sentences = [f"{scores.title}.", *(later if lines else first)]
        caption = latex_text(" ".join(sentences))
        lines += [
            r"\begin{table}",
            r"\centering\small",
            rf"\caption{{{caption}}}",
            grid,
            r"\end{table}",
        ]
    return "\n".join(lines)


def _header(table: Table, scores: Scores) -> list[str]:
    return ["run", *table.varying, *scores.columns.values()]


def _labels(table: Table, scores: Scores, entry: Entry) -> list[str]:
    return [
        wording.marked_id(scores, entry),
        *(entry.settings.get(key, "") for key in table.varying),
    ]


def _stacked(scores: Scores, entry: Entry) -> list[tuple[str, str]]:
    metrics = entry.metrics
    return [(wording.figure(metrics, n), wording.interval(metrics, n)) for n in scores.columns]


def _introduction(table: Table) -> list[str]:
    return [wording.setting(table), *wording.verdict(table)]


def _records(table: Table) -> list[dict[str, object]]:
    """Flat and whole, for scripts. Ranks count within one value of `comparable`."""
    records: list[dict[str, object]] = [
        {"run_id": entry.run_id, "run_name": entry.name, "rank": rank}
        | {axis: entry.params[axis] for axis in table.axes}
        | dict(sorted(entry.metrics.items()))
        | {
            "kappa_band": kappa_band(entry.metrics["kappa"]),
            "kappa_scale": KAPPA_SCALE,
            "tied_with_best": entry.tied_with_best,
            "optimistic": table.optimistic,
            "demo": table.demo,
            "data": table.data["name"],
            "protocol": table.protocol,
            "comparable": table.comparable,
            "experiment": entry.experiment,
            "test_set": entry.test_set or None,
            "cautions": wording.cautions(table),
            "command": entry.command,
            "files": entry.files,
            **entry.params,
        }
        for rank, entry in enumerate(table.entries, 1)
    ]
    places = {entry.run_id: place for place, entry in enumerate(table.entries)}
    estimates = [(0, "corrected_auc", table.corrected), (0, "auc_lead", table.difference)]
    estimates += [(places[g.both.run_id], f"gain_over_{g.over}", g.difference) for g in table.gains]
    for place, name, estimate in estimates:
        for part, value in (asdict(estimate) if estimate else {}).items():
            records[place][name if part == "value" else f"{name}_{part}"] = value
    return records


def _remarks(table: Table) -> list[str]:
    return [wording.legend(table), *wording.conclusions(table), *wording.cautions(table)]


def _wrapped(lines: Sequence[str]) -> str:
    return "\n".join(textwrap.fill(line, WIDTH) for line in lines)
