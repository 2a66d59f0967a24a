"""What every function does around its work, since the process is the caller's."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

from glaucolab._core.errors import UserError, describe_error
from glaucolab.tracking.location import (
    REGISTRY_VARIABLE,
    URI_VARIABLE,
    pin_store,
    without_passwords,
)
from glaucolab.workflows.models.defaults import BUILTIN
from glaucolab.workflows.process import own_messages, restoring_variables

AnyPath = str | os.PathLike[str]
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_NAMES = {"model", "run_id", "path", "folder"}  # keywords that take a text or a path
_one_at_a_time = threading.RLock()  # What a call borrows belongs to the whole process.


def public(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Give a function a command's store, messages and errors, for as long as it runs."""

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        for value in (*args, *(kwargs[key] for key in kwargs.keys() & _NAMES)):
            _require_text(function.__name__, value)
        try:
            with _one_at_a_time, _borrowed_process():
                return function(*args, **kwargs)
        except (UserError, OSError) as error:
            if os.environ.get("GLAUCOLAB_DEBUG") and isinstance(error, UserError):
                raise
            # The causes would bury the message, and may show the store's password.
            raise UserError(without_passwords(describe_error(error))) from None

    return call


def as_path(path: AnyPath) -> Path:
    """With `~` expanded, as a shell would have done."""
    return Path(path).expanduser()


def model_uri(model: AnyPath) -> str:
    """A path means a folder even if it is called "builtin", though `Path` drops a leading "./"."""
    uri = os.fspath(model)
    return f"./{uri}" if uri == BUILTIN and not isinstance(model, str) else uri


def _require_text(name: str, value: object) -> None:
    """A function takes what its command takes: words and paths."""
    if not isinstance(value, str | os.PathLike):
        raise UserError(
            f"glaucolab.{name} takes texts or paths, one to an argument, and was given a value of "
            f"type {type(value).__name__}. To pass the items of a list, put * before it; for what "
            "promote returned, pass its .model."
        )


@contextmanager
def _borrowed_process() -> Iterator[None]:
    with own_messages(), restoring_variables(URI_VARIABLE, REGISTRY_VARIABLE), ExitStack() as undo:
        # A user's own modules, and a model's code, are found by adding to the path.
        undo.callback(setattr, sys, "path", sys.path)
        sys.path = list(sys.path)
        if torch := sys.modules.get("torch"):  # DINOv2 holds it to one thread.
            undo.callback(torch.set_num_threads, torch.get_num_threads())
        pin_store()
        undo.callback(_close_store)
        yield


def _close_store() -> None:
    """A call that needed no store is spared the seconds that MLflow takes to import."""
    if store := sys.modules.get("glaucolab.tracking.store"):
        store.close_store()
