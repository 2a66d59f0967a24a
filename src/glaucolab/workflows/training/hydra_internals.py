"""Every use of a part of Hydra that it does not document, where there is no public way.

Hydra expects to own the process and its command line. Here it may be one call in a notebook.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from hydra._internal.hydra import Hydra
from hydra._internal.utils import get_args_parser
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.core.utils import JobRuntime
from hydra.types import RunMode
from hydra.version import VersionBase

_SINGLETONS: tuple[Any, ...] = (GlobalHydra, HydraConfig, JobRuntime, VersionBase)
_composed_mode = Hydra.get_mode


def overrides_in(arguments: Sequence[str]) -> list[str]:
    """The arguments that are neither Hydra's flags nor their values."""
    return get_args_parser().parse_intermixed_args(arguments).overrides


@contextmanager
def fresh_hydra(arguments: Sequence[str]) -> Iterator[None]:
    """Hydra reads `sys.argv` and keeps its state in singletons, which the caller may be using."""
    Plugins.instance()  # Plug-ins store their configs as they are found, and those must stay.
    theirs = {kind: vars(kind()) for kind in _SINGLETONS}
    their_argv, their_configs = sys.argv, ConfigStore.instance().repo
    try:
        for kind in theirs:
            kind().__dict__ = {}
            kind().__init__()
        sys.argv = ["glaucolab run", *arguments]
        ConfigStore.instance().repo = dict(their_configs)
        with patch.object(Hydra, "get_mode", _mode):
            yield
    finally:
        sys.argv, ConfigStore.instance().repo = their_argv, their_configs
        for kind, state in theirs.items():
            kind().__dict__ = state


def _mode(hydra: Hydra, config_name: str, overrides: list[str]) -> Any:
    """A sweep, unless the user asks otherwise.

    Hydra composes the whole config just to read this. If that fails, it assumes a single run, and
    blames the first comma in place of the real mistake.
    """
    may_differ = any(word.startswith("-") or "hydra" in word for word in sys.argv)
    return (may_differ and _composed_mode(hydra, config_name, overrides)) or RunMode.MULTIRUN
