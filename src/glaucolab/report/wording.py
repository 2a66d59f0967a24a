"""The figures and sentences that every format shares."""

import re
from collections.abc import Mapping

from glaucolab.data.words import counted
from glaucolab.evaluation.comparison import Estimate
from glaucolab.evaluation.metrics import kappa_band
from glaucolab.report.leaderboard import Entry, Table

TIE_MARK = "*"


def heading(table: Table) -> str:
    prefix = "".join(f"[{mark}] " for mark in table.marks)
    return f"{prefix}{table.data['name']}, {table.data['images']:,} images: {table.protocol}"


def cautions(table: Table) -> list[str]:
    demo = "Demo: the images are generated, so these figures say nothing about real eyes."
    optimistic = (
        "Optimistic: a patient may be in several folds, or the folds that report were also "
        "tuned on. Expect less on new patients."
    )
    return [demo] * table.demo + [optimistic] * table.optimistic


def conclusions(table: Table) -> list[str]:
    best, count = table.entries[0], len(table.entries)
    kappa = best.metrics["kappa"]
    sentences = [
        f"{'Best' if count > 1 else 'Run'}: {best.short_id} ({best.name}), with AUC "
        f"{best.metrics['auc']:.3f} and kappa {kappa:.3f} ({kappa_band(kappa)})."
    ]
    if corrected := table.corrected:
        sentences.append(
            f"Corrected for picking it among {count:,} runs, expect AUC {corrected.value:.3f} "
            f"(95% interval {corrected.low:.3f} to {corrected.high:.3f})."
        )
    if gap := table.difference:
        p_value = "p < 0.001" if gap.p_value < 0.001 else f"p = {gap.p_value:.3f}"
        sentences.append(
            f"Difference in AUC, {best.short_id} minus {table.entries[1].short_id}: "
            f"{gap.value:+.3f} (95% interval {gap.low:+.3f} to {gap.high:+.3f}), {p_value}."
        )
    return sentences


def footnotes(table: Table) -> list[str]:
    if len(table.entries) == 1:
        return []
    if ties := sum(entry.tied_with_best for entry in table.entries[1:]):
        return [
            f"{TIE_MARK} The best, and the {runs(ties)} that a paired test cannot tell from it."
        ]
    return [f"{TIE_MARK} The best. A paired test tells every other run from it."]


def shared_options(table: Table) -> list[str]:
    options = ", ".join(f"{axis}={option}" for axis, option in table.shared.items())
    return [f"With {options}."] if options else []


def marked_id(table: Table, entry: Entry) -> str:
    is_marked = entry.tied_with_best and len(table.entries) > 1
    return f"{entry.short_id} {TIE_MARK}" if is_marked else entry.short_id


def figure(metrics: Mapping[str, float], name: str) -> str:
    return f"{metrics[name]:.3f}" if name in metrics else ""


def with_interval(metrics: Mapping[str, float], name: str) -> str:
    """A stored metric, with its interval if it has one. An absent metric is empty."""
    if f"{name}_low" not in metrics:
        return figure(metrics, name)
    return estimate(Estimate.of(metrics, name))


def estimate(found: Estimate, signed: bool = False) -> str:
    """Such as "0.930 (0.900 to 0.950)". A difference is `signed`."""
    form = "+.3f" if signed else ".3f"
    return f"{found.value:{form}} ({found.low:{form}} to {found.high:{form}})"


def markdown_text(words: str) -> str:
    """Users' words on one line, which must not become Markdown, mathematics or HTML."""
    return re.sub(r"[\\`*\[\]<>|#&~$]|\b_+|_+\b", _backslashed, " ".join(words.split()))


def _backslashed(marks: re.Match[str]) -> str:
    return "".join(f"\\{mark}" for mark in marks[0])


def runs(count: int) -> str:
    return counted(count, "run")
