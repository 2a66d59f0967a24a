"""Moving an alias to a run's model, through the gate."""

from glaucolab.errors import UserError
from glaucolab.report.card import model_card
from glaucolab.tracking.queries import resolve_run
from glaucolab.tracking.registry import Alias, run_of
from glaucolab.tracking.schema import Kind, Tag
from glaucolab.workflows.compare import best_run
from glaucolab.workflows.gate import check_against, check_alone


def promote(which: str, alias: Alias, force: bool = False, unless_held: bool = False) -> str:
    """Register a run's model and move the alias, if the checks allow. Returns what happened."""
    run = best_run() if which == "best" else resolve_run(which)
    label = f"run {run.run_id[:8]} ({run.name})"
    if run.tags.get(Tag.KIND) != Kind.CONFIGURATION:
        raise UserError(f"There is no model in {label}. Pick a run from `glaucolab compare`.")
    if not run.is_finished:
        raise UserError(f"Not promoted: {label} is {run.status}, so it has no whole model.")

    holder, is_demo = alias.holder(), run.is_tagged(Tag.DEMO)
    real_holder = holder is not None and holder.tags.get(Tag.DEMO) != "true"
    if holder and holder.run_id == run.run_id:
        return f"{alias} is already {label}, as version {holder.version}."
    if holder and real_holder and unless_held:
        return f"{alias} stays at version {holder.version}, a model of real data."
    if real_holder and is_demo:
        raise UserError(
            f"Not promoted: {label} is a demo, and {alias} is a model of real data. "
            "Use another --name or --alias."
        )

    checks = list(check_alone(run))
    if holder and (real_holder or is_demo):
        checks.append(check_against(run, run_of(holder)))
    objections = [check.finding for check in checks if not check.passed]
    if objections and not force:
        reasons = "".join(f"\n  - {objection}" for objection in objections)
        raise UserError(f"Not promoted: {label}.{reasons}\n--force overrides, and is recorded.")

    findings = [check.finding if check.passed else f"FORCED: {check.finding}" for check in checks]
    tags = {key: run.tags[key] for key in (Tag.DATA, Tag.DEMO, Tag.OPTIMISTIC)}
    tags["auc"] = f"{run.metrics['auc']:.3f}"
    if force:
        tags |= {"forced": "true", "overridden": " ".join(objections) or "nothing"}
    card = model_card(run.params, run.metrics, run.tags, findings)
    promoted = alias.promote(run.run_id, card, tags)
    return "\n  - ".join([f"{alias} is now version {promoted.version}: {label}.", *findings])
