"""MLflow's UI and its scoring server, light and on loopback."""

import os
import socket
from contextlib import suppress
from pathlib import Path

import mlflow.pyfunc
import uvicorn
from mlflow.pyfunc import scoring_server
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp

from glaucolab.errors import UserError
from glaucolab.tracking.location import artifact_root, embedded_database, store_uri
from glaucolab.tracking.queries import latest_run
from glaucolab.tracking.store import open_store, store_errors
from glaucolab.tracking.view import leaderboard_path

HOST = "127.0.0.1"
LARGEST_REQUEST = 256_000_000  # bytes


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0).lower()
        raise UserError(
            f"Port {port} cannot be used: {reason}. Pick another with --port."
        ) from error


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
        path = leaderboard_path(latest_run().experiment_id)
    return f"http://{HOST}:{port}{path}"


def scoring_app(folder: Path) -> ASGIApp:
    app = scoring_server.init(mlflow.pyfunc.load_model(str(folder), suppress_warnings=True))
    # Innermost, or MLflow's own middleware would turn the refusal into a server error.
    app.user_middleware.append(Middleware(RequestBodyLimitMiddleware, LARGEST_REQUEST))
    # Keeps a web page from reaching the server under a name of its own.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])
    return app


def serve(app: ASGIApp, listener: socket.socket) -> None:
    """Until Ctrl-C. MLflow's start-up hook stays off: it would look for containers to remove."""
    config = uvicorn.Config(app, lifespan="off", log_level="critical", timeout_graceful_shutdown=2)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
