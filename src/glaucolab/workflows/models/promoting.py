"""Moving an alias: to a run's model through the gate, or back."""

import logging
from collections.abc import Sequence

from glaucolab._core.errors import UserError
from glaucolab.tracking.registry.aliases import Alias
from glaucolab.tracking.runs.queries import StoredRun, experiment_name, resolve_run
from glaucolab.tracking.schema import Tag, VersionTag, is_configuration, is_demo
from glaucolab.tracking.store import require_writable
from glaucolab.workflows.compare import best_run
from glaucolab.workflows.models.cards import card_of, data_of
from glaucolab.workflows.models.gate import Check, check_against, check_alone

log = logging.getLogger(__name__)


def promote(
    which: str,
    alias: Alias,
    force: bool = False,
    unless_held: bool = False,
    experiment: str | None = None,
) -> str:
    """Register a run's model and move the alias to it, if the checks allow.

    Parameters
    ----------
    which
        The start of a run's id, or "best" for the run at the top of `compare`.
    force
        Go on despite the checks, and record that in the version.
    unless_held
        Leave a model of real data in place.
    experiment
        Where "best" looks. By default, in the experiment of the user's own latest run.

    Returns
    -------
    What happened, with what the checks found. A refusal is a `UserError` with every reason.
    """
    if experiment and which != "best":
        raise UserError("A run's id and --experiment each choose the run to promote. Give one.")
    require_writable()
    run = best_run(experiment) if which == "best" else resolve_run(which)
    label = _label(run)
    if not run.is_finished:
        raise UserError(f"Not promoted: {label} is {run.status}, so it has no whole model.")
    if not is_configuration(run.params):
        raise UserError(f"There is no model in {label}. Pick a run from `glaucolab compare`.")

    alone: list[Check] = []
    while True:  # If another promotion gets in first, the run is judged against the new holder.
        holder = alias.holder()
        if holder and holder.run_id == run.run_id:
            return f"{alias} is already {label}, as version {holder.number}."
        rival = holder or alias.last_holder()  # Deleting a holder does not lower the bar.
        is_real_held = rival is not None and not rival.is_demo()
        if rival and is_real_held and unless_held:
            state = "stays at" if holder else "has no holder. `glaucolab rollback` gives it to"
            return f"{alias} {state} version {rival.number}, a model of real data."
        if is_real_held and is_demo(run.params):
            raise UserError(
                f"Not promoted: {label} is a demo, and {alias} is for a model of real data. "
                "Use another --name or --alias."
            )
        checks = alone = alone or list(check_alone(run))
        if rival and rival.run_id != run.run_id and (is_real_held or is_demo(run.params)):
            if not holder:
                log.info("%s has no holder, so version %s stands for one.", alias, rival.number)
            checks = [*alone, *check_against(run, rival)]
        if not force and (objections := _objections(checks)):
            reasons = "".join(f"\n  - {objection}" for objection in objections)
            raise UserError(f"Not promoted: {label}.{reasons}\n--force overrides, and is recorded.")
        findings = [("" if check.passed else "FORCED: ") + check.finding for check in checks]
        tags = _tags(run, findings) | (_forced_tags(checks) if force else {})
        if version := alias.promote(run.run_id, card_of(run, findings), tags, in_place_of=holder):
            return "\n  - ".join([f"{alias} is now version {version.number}: {label}.", *findings])


def roll_back(alias: Alias) -> str:
    """Move the alias to its last holder that still exists. Returns what happened."""
    require_writable()
    version = alias.roll_back()
    return f"{alias} is back at version {version.number}{', a demo' * version.is_demo()}."


def _label(run: StoredRun) -> str:
    whose = "" if run.is_own else f"{run.user}'s "
    experiment = experiment_name(run.experiment_id)
    return f'{whose}run {run.run_id[:8]} ({run.name}) of the experiment "{experiment}"'


def _objections(checks: Sequence[Check]) -> list[str]:
    return [check.finding for check in checks if not check.passed]


def _tags(run: StoredRun, findings: Sequence[str]) -> dict[str, str]:
    return {
        Tag.DATA: data_of(run)["name"],
        Tag.DEMO: str(is_demo(run.params)).lower(),
        Tag.OPTIMISTIC: run.tags[Tag.OPTIMISTIC],
        VersionTag.AUC: f"{run.metrics['auc']:.3f}",
        VersionTag.CHECKS: "\n".join(findings),
    }


def _forced_tags(checks: Sequence[Check]) -> dict[str, str]:
    overridden = " ".join(_objections(checks)) or "nothing"
    return {VersionTag.FORCED: "true", VersionTag.OVERRIDDEN: overridden}
