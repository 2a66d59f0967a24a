"""A model's card, from what the store holds now."""

from glaucolab.report.card import model_card
from glaucolab.tracking.queries import StoredRun


def current_card(name: str, run: StoredRun | None) -> str | None:
    """The card of the model at `name`, in Markdown. None if that is no model of the store."""
    return run and model_card(run.params, run.metrics, run.tags)
