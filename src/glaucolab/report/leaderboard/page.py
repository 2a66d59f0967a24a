"""A leaderboard as one page that can be sent to a co-author."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np

from glaucolab._core.errors import UserError
from glaucolab._core.words import counted
from glaucolab.report import wording
from glaucolab.report.card import METRICS, VIEWS
from glaucolab.report.leaderboard import Entry, Leaderboard, Table
from glaucolab.report.pages import data_uri, render, thumbnail
from glaucolab.report.plots import calibration_plot, roc_overlay_plot

CURVES = 5
HARD_IMAGES = 12
MOST_OPTIONS = 20

log = logging.getLogger(__name__)


def leaderboard_html(board: Leaderboard, images: bool = False) -> str:
    """The page holds file names, but pictures of eyes only if `images` is set."""
    sections = [_section(table, images) for table in board.tables]
    context = {"wording": wording, "metrics": METRICS, "with_images": images}
    return render("leaderboard.html", sections=sections, notes=board.notes, **context)


def _section(table: Table, images: bool) -> dict[str, Any]:
    best = table.entries[0]
    frames = {
        shorten(
            " ".join([f"#{rank}", *table.configuration(entry)]), 44, placeholder=" …"
        ): table.images.assign(
            probability=table.probabilities[rank - 1], prediction=table.predictions[rank - 1]
        )
        for rank, entry in enumerate(table.entries[:CURVES], 1)
    }
    marks = "".join(f" ({mark})" for mark in table.marks)
    calibration = calibration_plot(
        next(iter(frames.values())), f"{best.name}, cross-validated{marks}"
    )
    lowest = min(entry.metrics["auc_low"] for entry in table.entries)
    return {
        "table": table,
        "floor": min(np.floor(lowest * 20) / 20, 0.95),  # where the bars' scale starts
        "views": _views(best),
        "roc": data_uri(
            roc_overlay_plot(frames, f"The highest AUCs, cross-validated{marks}"), "image/png"
        ),
        "calibration": data_uri(calibration, "image/png"),
        "effects": {key: _effects(table, key) for key in table.varying},
        "hard": _hard_images(table, images),
    }


def _views(entry: Entry) -> dict[str, tuple[str, str]]:
    """For each prefix of the run's metrics, a heading and the images that its figures cover."""
    views = {}
    for prefix, title in (VIEWS | {"test_patient_": "Outside test, by patient"}).items():
        if f"{prefix}accuracy" in entry.metrics:
            count = entry.metrics.get(prefix.removeprefix("found_disc_") + "images")
            views[prefix] = title, "" if count is None else counted(int(count), "image")
    return views


def _effects(table: Table, key: str) -> list[dict[str, Any]]:
    """The AUCs of the runs that took each option, the best mean first."""
    aucs = defaultdict(list)
    for entry in table.entries:
        if key in entry.settings:
            aucs[entry.settings[key]].append(entry.metrics["auc"])
    options = sorted(aucs, key=lambda option: -np.mean(aucs[option]))[:MOST_OPTIONS]
    return [{"name": name, "aucs": aucs[name], "mean": np.mean(aucs[name])} for name in options]


def _hard_images(table: Table, images: bool) -> dict[str, Any]:
    """The images that more than half of the runs get wrong, the most confidently wrong first."""
    labels = table.images["label"].to_numpy()
    scored = table.images.assign(
        wrong=(table.predictions != labels).sum(axis=0),
        probability=table.probabilities.mean(axis=0),
        error=np.abs(table.probabilities - labels).mean(axis=0),
    )
    hard = scored[scored["wrong"] > len(table.entries) / 2]
    worst = hard.nlargest(HARD_IMAGES, ["wrong", "error"]).to_dict("records")
    for row in worst:
        row["picture"] = _picture(table.data["folders"], row["image"]) if images else None
    return {"count": len(hard), "worst": worst}


def _picture(folders: Mapping[str, str], name: str) -> str | None:
    key = max((key for key in folders if not key or name.startswith(f"{key}/")), key=len)
    path = Path(folders[key], name.removeprefix(key).lstrip("/"))
    try:
        return thumbnail(path)
    except (OSError, UserError) as error:
        log.warning("The report has no picture of %s: %s", path, error)
        return None
