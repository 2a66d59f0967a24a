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
