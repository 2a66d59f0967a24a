"""Settings of the whole process, held for the length of some work and then put back."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def own_messages() -> Iterator[None]:
    """Standard error shows our own short messages, and no library's.

    A handler or a level that the caller has given to the logger "glaucolab" is respected.
    """
    ours = logging.getLogger("glaucolab")
    with ExitStack() as undo:
        if not ours.handlers:
            _add_handler(ours, logging.StreamHandler(), undo)
            undo.callback(setattr, ours, "propagate", ours.propagate)
            ours.propagate = False
        undo.callback(ours.setLevel, ours.level)
        ours.setLevel(ours.level or logging.INFO)
        if not os.environ.get("GLAUCOLAB_DEBUG"):
            undo.enter_context(warnings.catch_warnings(action="ignore"))
            warnings.showwarning = lambda *_, **__: None  # Threads can put the filters in disorder.
            _add_handler(logging.getLogger(), logging.NullHandler(), undo)
        yield


@contextmanager
def restoring_variables(*names: str) -> Iterator[None]:
    """Whatever the block does to these environment variables is undone."""
    before = {name: os.environ[name] for name in names if name in os.environ}
    try:
        yield
    finally:
        for name in names:
            os.environ.pop(name, None)
        os.environ.update(before)


def _add_handler(logger: logging.Logger, handler: logging.Handler, undo: ExitStack) -> None:
    logger.addHandler(handler)
    undo.callback(logger.removeHandler, handler)
