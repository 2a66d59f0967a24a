"""MLflow's UI, light and opened on the leaderboard."""

import os
from contextlib import suppress
from pathlib import Path

from starlette.types import ASGIApp

from glaucolab.errors import UserError
from glaucolab.tracking.location import artifact_root, embedded_database, store_uri
from glaucolab.tracking.queries import latest_run
from glaucolab.tracking.servers import HOST
from glaucolab.tracking.store import open_store, store_errors
from glaucolab.tracking.view import leaderboard_path


@store_errors()
def ui_app() -> ASGIApp:
    """What `mlflow server` runs, but in this one process, and with no features for LLMs."""
    open_store(create=True)
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    os.environ["MLFLOW_ENABLE_AI_GATEWAY"] = "false"
    from mlflow.server.fastapi_app import create_fastapi_app
    from mlflow.server.handlers import initialize_backend_stores

    database = embedded_database()
    artifacts = artifact_root(database) if database else Path("mlruns").absolute()
    initialize_backend_stores(store_uri(), store_uri(), artifacts.as_uri())
    return create_fastapi_app()


def ui_address(port: int) -> str:
    """Of the latest run's leaderboard, if there is a run."""
    path = ""
    with suppress(UserError):
        path = leaderboard_path(latest_run(or_anyones=True).experiment_id)
    return f"http://{HOST}:{port}{path}"
