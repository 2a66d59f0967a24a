"""Serving MLflow's UI or its scoring server, on loopback only."""

import os
import socket
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp

from glaucolab._core.errors import UserError
from glaucolab._core.parallel import one_thread_each

HOST = "127.0.0.1"


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0).lower()
        raise UserError(
            f"Port {port} cannot be used: {reason}. Pick another with --port."
        ) from error


def serve(app: ASGIApp, listener: socket.socket) -> None:
    """Until Ctrl-C. MLflow's start-up hook stays off: it would look for containers to remove."""
    config = uvicorn.Config(app, lifespan="off", log_level="critical", timeout_graceful_shutdown=2)
    # Once for all requests, since one that ended would restore the libraries' threads for the rest.
    with suppress(KeyboardInterrupt), one_thread_each():
        uvicorn.Server(config).run([listener])
