"""The leaderboard as a saved view of MLflow's UI, which else opens on a folded list of sweeps."""

import json

from glaucolab.tracking.schema import Kind, Tag

_KEY = "leaderboard"
_METRICS = ("auc", "auc_low", "auc_high", "sensitivity", "specificity", "accuracy")
_TAGS = (Tag.DATA, Tag.OPTIMISTIC)
_COLUMNS = [*(f"metrics.`{name}`" for name in _METRICS), *(f"tags.`{name}`" for name in _TAGS)]
_WIDTHS = {"attributes.`Run Name`": 300} | dict.fromkeys(_COLUMNS, 110)
_STATE = {
    "searchFilter": f"tags.`{Tag.KIND}` = '{Kind.CONFIGURATION}'",
    "orderByKey": "metrics.`auc`",
    "orderByAsc": False,
    "selectedColumns": _COLUMNS,
    "columnOrder": list(_WIDTHS),
    "columnWidths": _WIDTHS,
}

EXPERIMENT_TAGS = {
    "mlflow.experimentKind": "custom_model_development",  # Runs, not traces.
    f"mlflow.sharedViewState.{_KEY}": json.dumps(
        {"name": "Leaderboard", "createdAt": 0, "state": json.dumps(_STATE)}
    ),
}


def leaderboard_path(experiment_id: str) -> str:
    query = f"workflowType=machine_learning&viewStateShareKey={_KEY}"
    return f"/#/experiments/{experiment_id}/runs?{query}"
