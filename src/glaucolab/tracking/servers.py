"""MLflow's UI and its scoring server, light and on loopback."""

import os
import socket
import sys
from pathlib import Path
from typing import NoReturn

import mlflow.pyfunc
import uvicorn
from mlflow.pyfunc import scoring_server
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from glaucolab.errors import UserError
from glaucolab.tracking.location import artifact_root, embedded_database, store_uri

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


def become_ui(port: int) -> NoReturn:
    """Replace this process with MLflow's server."""
    options = ["--host", HOST, "--port", str(port), "--workers", "1"]
    options += ["--uvicorn-opts", "--log-level error"]
    if database := embedded_database():
        options += ["--default-artifact-root", artifact_root(database).as_uri()]
    environment = os.environ | {
        "MLFLOW_BACKEND_STORE_URI": store_uri(),  # On the command line, all would see a password.
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "PYTHONWARNINGS": "ignore",
    }
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", "server", *options], environment)


def scoring_app(folder: Path) -> object:
    app = scoring_server.init(mlflow.pyfunc.load_model(str(folder), suppress_warnings=True))
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=LARGEST_REQUEST)
    # Keeps a web page from reaching the server under a name of its own.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])
    return app


def serve(app: object, listener: socket.socket) -> None:
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
