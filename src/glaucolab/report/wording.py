"""The figures and sentences that every format shares."""

from collections.abc import Mapping

from glaucolab._core.words import counted, some
from glaucolab.evaluation.comparison import Difference, Estimate
from glaucolab.evaluation.metrics import KAPPA_SCALE, kappa_band
from glaucolab.report.grids import Grid
from glaucolab.report.leaderboard import Entry, Gain, Scores, Table
from glaucolab.report.scored import optimistic, subgroups_grid

TIE_MARK = "*"
INTERVALS = "Ranges are 95% intervals."


def heading(table: Table) -> str:
    prefix = "".join(f"[{mark}] " for mark in table.marks)
    return f"{prefix}{table.data['name']}, {table.data['images']:,} images: {table.protocol}"


def cautions(table: Table) -> list[str]:
    demo = "Demo: the images are generated, so these figures say nothing about real eyes."
    return [demo] * table.demo + optimistic(table.optimism) + table.data.get("cautions", [])


def verdict(table: Table) -> list[str]:
    """Whether any run won. It comes before the figures, so that a tie is not read as a win."""
    first, count = table.entries[0], len(table.entries)
    if count == 1:
        return []
    if table.tied == 1:
        return [f"Best: {_named(first)}. A paired test tells every other run from it."]
    which = f"any of the {count:,}" if table.tied == count else f"{table.tied:,} of the {count:,}"
    which = "the two" if count == 2 else which
    return [f"A tie: these data cannot separate {which} runs, marked {TIE_MARK}."]


def conclusions(table: Table) -> list[str]:
    """What to report of the first run."""
    first, count = table.entries[0], len(table.entries)
    kappa = first.metrics["kappa"]
    sentences = [
        f"{'First in the table' if count > 1 else 'Run'}: {_named(first)}, with cross-validated "
        f"AUC {with_interval(first.metrics, 'auc')} and kappa {kappa:.3f} "
        f"({kappa_band(kappa)} on the scale of {KAPPA_SCALE})."
    ]
    if table.corrected:
        sentences.append(
            f"Corrected for picking it among {runs(count)}, expect AUC {estimate(table.corrected)}."
        )
    if gap := table.difference:
        sentences.append(
            f"Difference in cross-validated AUC, {first.short_id} minus "
            f"{table.entries[1].short_id}: {_tested(gap)}."
        )
    sentences += before_review(first.metrics)
    if "test_auc" in first.metrics:
        sentences.append(f"On its test set, its AUC is {with_interval(first.metrics, 'test_auc')}.")
    sentences += before_review(first.metrics, "test_", "its test set's")
    return sentences + [_gain(gain) for gain in table.gains if gain.both is table.gains[0].both]


def before_review(metrics: Mapping[str, float], prefix: str = "", whose: str = "the") -> list[str]:
    """A sentence on a model's AUC on the original labels, if a review changed any."""
    if not (auc := with_interval(metrics, f"{prefix}original_auc")):
        return []
    changed = counted(int(metrics[f"{prefix}changed_labels"]), "change")
    sentences = [f"On {whose} original labels, without the review's {changed}, its AUC is {auc}."]
    if lacking := int(metrics.get(f"{prefix}original_lacking", 0)):
        sentences.append(f"That still leaves out {counted(lacking, 'image')} dropped in review.")
    return sentences


def _gain(gain: Gain) -> str:
    added = (
        "What the image adds to the covariates"
        if gain.over == "covariates"
        else "What the covariates add to the image"
    )
    gap = gain.difference
    verdict = "a gain" if gap.low > 0 else "a loss" if gap.high < 0 else "no gain is shown"
    pair = f"{gain.both.short_id} minus {gain.alone.short_id}"
    return f"{added} ({pair}): AUC {_tested(gap)}; {verdict}."


def _tested(gap: Difference) -> str:
    p_value = "p < 0.001" if gap.p_value < 0.001 else f"p = {gap.p_value:.3f}"
    return f"{estimate(gap, signed=True)}, {p_value}"


def legend(table: Table) -> str:
    """How to read the figures and the marks."""
    marks = (
        f" {TIE_MARK} marks the highest cross-validated AUC, and the runs that a paired test "
        "cannot tell from it."
    )
    return INTERVALS + marks * (len(table.entries) > 1)


def setting(table: Table) -> str:
    """Where the runs are kept, and the options that they share."""
    names = sorted({entry.experiment for entry in table.entries})
    place = f"Experiment{'s' * (len(names) > 1)}: {some(names)}"
    options = ", ".join(f"{axis}={option}" for axis, option in table.shared.items())
    return f"{place}. With {options}." if options else f"{place}."


def subgroups(table: Table) -> Grid | None:
    """Those of the first run, if it has any."""
    if not table.subgroups:
        return None
    return subgroups_grid(table.subgroups, f"run {table.entries[0].short_id}")


def _named(entry: Entry) -> str:
    return f"{entry.short_id} ({entry.name})"


def marked_id(scores: Scores, entry: Entry) -> str:
    """The mark comes from the cross-validation, so it does not stand under a test set."""
    is_marked = entry.tied_with_best and len(scores.entries) > 1 and not scores.prefix
    return f"{entry.short_id} {TIE_MARK}" if is_marked else entry.short_id


def figure(metrics: Mapping[str, float], name: str) -> str:
    return f"{metrics[name]:.3f}" if name in metrics else ""


def with_interval(metrics: Mapping[str, float], name: str) -> str:
    """A stored metric, with its interval if it has one. An absent metric is empty."""
    if f"{name}_low" not in metrics:
        return figure(metrics, name)
    return estimate(Estimate.of(metrics, name))


def interval(metrics: Mapping[str, float], name: str) -> str:
    """A metric's interval alone, to stand below it in a narrow column. Empty if it has none."""
    if f"{name}_low" not in metrics:
        return ""
    found = Estimate.of(metrics, name)
    return bounds(found.low, found.high, between=" to " if found.low < 0 else "-")


def estimate(found: Estimate, signed: bool = False) -> str:
    """Such as "0.930 (0.900 to 0.950)". A difference is `signed`."""
    form = "+.3f" if signed else ".3f"
    return f"{found.value:{form}} ({bounds(found.low, found.high, form)})"


def bounds(low: float, high: float, form: str = ".3f", between: str = " to ") -> str:
    """The two ends of an interval."""
    return f"{low:{form}}{between}{high:{form}}"


def runs(count: int) -> str:
    return counted(count, "run")
