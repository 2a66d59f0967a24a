"""`glaucolab run` as a Hydra application."""

import os
import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click
import hydra
from hydra._internal.utils import get_args_parser
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from glaucolab.cache import cache_folder
from glaucolab.cli.messages import configure_messages, say_error
from glaucolab.cli.overrides import as_shown, as_typed
from glaucolab.errors import UserError
from glaucolab.tracking.location import StoreError
from glaucolab.tracking.schema import AXES
from glaucolab.workflows.settings import Job, Settings, anchored, register_schema, unknown

if TYPE_CHECKING:
    from glaucolab.workflows.sweep import Batch, Outcome

# A run's name spells out the first four axes, and its data has a tag of its own.
UNNAMED = (*(f"{axis}=" for axis in AXES[:4]), "data.", "tracking.", "experiment=")


def start(arguments: Sequence[str]) -> None:
    register_schema()
    # Hydra takes overrides only in one unbroken row, and people put flags between them.
    overrides = get_args_parser().parse_intermixed_args(arguments).overrides
    flags = [argument for argument in arguments if argument not in overrides]
    sys.argv = ["glaucolab run", *map(as_typed, overrides), *flags]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then leaves the reporting to us.
    os.environ["GLAUCOLAB_CACHE"] = str(cache_folder())
    try:
        hydra.main("pkg://glaucolab.conf", "config", version_base="1.3")(run_job)()
    except (HydraException, OmegaConfBaseException) as error:
        raise _explained(error) from error


def run_job(config: DictConfig, batch: "Batch | None" = None) -> "Outcome":
    """One job, in this process or in a launcher's worker."""
    from glaucolab.workflows.sweep import Batch

    configure_messages()
    hydra_config = cast(DictConfig, HydraConfig.get())
    try:
        outcome = (batch or Batch()).run(_job(config, hydra_config), hydra_config.job.get("num", 0))
    except StoreError as error:
        say_error(error)
        sys.exit(1)  # Hydra would catch anything less, and try every other job.
    if outcome.error and batch is None:  # Under another sweeper, nobody reads the outcome.
        raise UserError(outcome.error)
    return outcome


def conduct(
    configs: Sequence[DictConfig], launch: Callable[[Sequence[int], "Batch"], Sequence["Outcome"]]
) -> None:
    """Run a sweep and print its leaderboard. Our Hydra sweeper hands over to this."""
    from glaucolab.report.leaderboard_text import leaderboard_text
    from glaucolab.workflows.compare import compare
    from glaucolab.workflows.sweep import sweep

    jobs = []
    for config in configs:
        HydraConfig.instance().set_config(config)
        with open_dict(config):
            hydra_config = config.pop("hydra")
        jobs.append(_job(config, hydra_config))
    preset = jobs[0].choices.get("experiment")
    outcomes = sweep(jobs, launch, preset, _command(sys.argv[1:]))
    if finished := [outcome.run_id for outcome in outcomes if outcome.run_id]:
        click.echo(leaderboard_text(compare(finished), "table"))
    if failures := [f"{outcome.name}: {outcome.error}" for outcome in outcomes if outcome.error]:
        count = [f"{len(failures)} of {len(outcomes)} runs failed."] if len(outcomes) > 1 else []
        raise UserError("\n  ".join([*count, *failures]))


def _job(config: DictConfig, hydra_config: DictConfig) -> Job:
    runtime = hydra_config.runtime
    own_folders = [s.path for s in runtime.config_sources if s.provider == "command-line"]
    # A user's own modules lie in the working directory or beside their config files.
    sys.path += [folder for folder in (runtime.cwd, *own_folders) if folder not in sys.path]

    settings = cast(Settings, OmegaConf.to_object(config))
    overrides = cast(list[str], OmegaConf.to_container(hydra_config.overrides.task))
    options = [word for folder in own_folders for word in ("--config-dir", folder)]
    return Job(
        replace(settings, data=anchored(settings.data, Path(runtime.cwd))),
        dict(runtime.choices),
        _command([*options, *overrides]),
        [_brief(override) for override in overrides if not override.startswith(UNNAMED)],
    )


def _command(arguments: Sequence[str]) -> str:
    return shlex.join(["glaucolab", "run", *map(as_shown, arguments)])


def _brief(override: str) -> str:
    key, _, value = override.partition("=")
    return f"{key.lstrip('+').rpartition('.')[2]}={value[:24]}"


def _explained(error: Exception) -> UserError:
    """Hydra says what is wrong; this adds what would be right."""
    if isinstance(error, MissingConfigException) and error.options:
        group, _, option = str(error.missing_cfg_file).rpartition("/")
        return unknown(group, option, error.options)
    cause = error if isinstance(error, OmegaConfBaseException) else error.__cause__
    if isinstance(cause, OmegaConfBaseException) and cause.full_key:
        parent, prefix = cause.parent_node, cause.full_key.removesuffix(str(cause.key))
        if isinstance(parent, DictConfig) and cause.key not in (keys := list(parent.keys())):
            valid = [f"{prefix}{key!s}" for key in keys if key != "hydra"]
            return unknown("key", cause.full_key, valid if prefix else [*valid, "experiment"])
        return UserError(f"{cause.full_key}: {str(cause).splitlines()[0]}.")
    return UserError(" ".join(line for line in str(error).splitlines() if "http" not in line))
