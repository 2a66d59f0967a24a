"""A model's card, from what the store holds now."""

import json
import logging
import re
from collections.abc import Sequence
from typing import Any

from glaucolab._core.errors import UserError
from glaucolab.report.card import ExternalResult, Parent, Training, model_card
from glaucolab.tracking.registry.addresses import version_at
from glaucolab.tracking.registry.versions import Version, versions_of
from glaucolab.tracking.runs.artifacts import read_text
from glaucolab.tracking.runs.evaluations import evaluations_of, twins_of
from glaucolab.tracking.runs.queries import StoredRun
from glaucolab.tracking.schema import (
    AXES,
    Artifact,
    Param,
    VersionTag,
    is_configuration,
    is_demo,
    optimism,
    protocol_of,
)

UNCHECKED = "No checks are on record: this version was not registered by glaucolab promote."

log = logging.getLogger(__name__)


def current_card(name: str, run: StoredRun | None) -> str:
    """The card of a model of the store, in Markdown. `name` and `run` are `resolve_model`'s."""
    version = version_at(name)
    checks = _checks(version) if version else []
    if run and is_configuration(run.params):
        return card_of(run, checks)
    if version is None:
        return model_card(None)
    external = _external(version.run_id) if version.run_id else []
    last_card = "" if version.is_edited else version.description
    return model_card(None, external, checks, version.is_demo(), last_card)


def card_of(run: StoredRun, checks: Sequence[str]) -> str:
    """The card of a run's model, with what the gate found."""
    facts = data_of(run), protocol_of(run.params), AXES, _parent_of(run), optimism(run.params)
    training = Training(run.params, run.metrics, *facts)
    return model_card(training, _external(run.run_id), checks, is_demo(run.params))


def data_of(run: StoredRun) -> dict[str, Any]:
    """What a run recorded of its training set."""
    return dict(json.loads(read_text(run, Artifact.DATA)))


def refresh_cards(run_id: str) -> None:
    """Bring up to date the description of each version of a run's model, unless a user wrote it."""
    for version in [version for twin in twins_of(run_id) for version in versions_of(twin)]:
        if not version.is_edited and (run := version.run()) and not run.is_newer:
            try:
                version.describe(card_of(run, _checks(version)))
            except UserError:  # It may be a colleague's, which this user may only read.
                log.info("The description of %s could not be brought up to date.", version.uri)


def _parent_of(run: StoredRun) -> Parent | None:
    if Param.PARENT not in run.params:
        return None
    then = json.loads(read_text(run, Artifact.PARENT))
    return Parent(then["name"], run.params[Param.PARENT], then["card"])


def _external(run_id: str) -> list[ExternalResult]:
    return [
        ExternalResult(found.data, found.run.run_id, found.run.metrics, found.mark, found.is_exact)
        for found in evaluations_of(run_id)
    ]


def _checks(version: Version) -> list[str]:
    if findings := version.tags.get(VersionTag.CHECKS):
        return findings.splitlines()
    # Earlier releases kept the findings only in the description, as Markdown.
    section = version.description.partition("\n## Promotion\n")[2]
    if listed := re.findall(r"^- (.*)", re.sub(r"\\(.)", r"\1", section), re.MULTILINE):
        return listed
    if overridden := version.tags.get(VersionTag.OVERRIDDEN):
        return [f"FORCED: {overridden}"]
    return [] if VersionTag.AUC in version.tags else [UNCHECKED]
