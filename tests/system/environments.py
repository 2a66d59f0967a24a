"""New Python environments, which know nothing of the checkout."""

import os
import sys
from pathlib import Path

from .lab import OWN
from .processes import Process, program


def uv(*arguments):
    command = [program("uv", Path(sys.executable).parent), *arguments]
    environment = os.environ | {"UV_PYTHON_DOWNLOADS": "never", "UV_HTTP_TIMEOUT": "300"}
    return Process(command, env=environment)


def new_environment(lab, *requirements, python=sys.executable):
    """From now on, the lab works with these requirements and nothing else."""
    folder = lab.folder / "environment"
    lab.python = folder / "bin/python"
    lab.set(PYTHONPATH=OWN, NUMBA_CACHE_DIR=lab.folder / "kernels")
    lab.enter_context(uv("venv", "--python", python, folder)).succeeds()
    lab.enter_context(uv("pip", "install", "--python", lab.python, *requirements)).succeeds()
