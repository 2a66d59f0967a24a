"""`run` as a Hydra application."""

import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from glaucolab._core.cache import cache_folder
from glaucolab._core.errors import UserError, describe_error
from glaucolab._core.parameters import unknown
from glaucolab._core.words import shortened
from glaucolab.tracking.location import StoreError, without_passwords
from glaucolab.tracking.schema import AXES
from glaucolab.workflows.process import own_messages, restoring_variables
from glaucolab.workflows.training.hydra_internals import fresh_hydra, overrides_in
from glaucolab.workflows.training.inputs import with_inputs
from glaucolab.workflows.training.overrides import as_shown, as_typed
from glaucolab.workflows.training.settings import Job, Settings, anchored, register_schema

if TYPE_CHECKING:
    from glaucolab.workflows.training.sweep import Batch, Launch, Outcome

# A run's name spells out the first four axes, and its data has a tag of its own.
UNNAMED = (*(f"{axis}=" for axis in AXES[:4]), "data.", "tracking.", "experiment=")
_VARIABLES = ("HYDRA_FULL_ERROR", "GLAUCOLAB_CACHE")


class StoreLost(SystemExit):
    """Carries a `StoreError` past Hydra, which would catch anything less and try the next job."""


@dataclass
class Application:
    """Hydra's task function, for the words that follow `glaucolab run`.

    Our sweeper hands all the jobs to `sweep`, and a launcher then calls this object with each.
    """

    arguments: Sequence[str]
    outcomes: list["Outcome"] = field(default_factory=list)
    has_swept: bool = False  # not under another sweeper, or with a flag such as --cfg

    def start(self) -> None:
        """Do what the arguments ask, and fill `outcomes`. A run that fails is one of them."""
        # Hydra takes overrides only in one unbroken row, and people put flags between them.
        overrides = overrides_in(self.arguments)
        flags = [argument for argument in self.arguments if argument not in overrides]
        self.arguments = [*map(as_typed, overrides), *flags]
        try:
            with fresh_hydra(self.arguments), restoring_variables(*_VARIABLES):
                os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then leaves the reporting to us.
                os.environ["GLAUCOLAB_CACHE"] = str(cache_folder())
                register_schema()
                hydra.main("pkg://glaucolab.conf", "config", version_base="1.3")(self)()
        except (HydraException, OmegaConfBaseException) as error:
            raise _explained(error) from error
        except StoreLost as lost:
            raise StoreError(lost.code) from None

    def sweep(self, configs: Sequence[DictConfig], launch: "Launch") -> None:
        """Check every job, and launch those that have not finished before."""
        from glaucolab._core.parallel import new_workers
        from glaucolab.workflows.training.sweep import sweep

        jobs = []
        for config in configs:
            HydraConfig.instance().set_config(config)
            with open_dict(config):
                hydra_config = config.pop("hydra")
            jobs.append(_job(config, hydra_config))
        choices = jobs[0].choices
        with new_workers() if choices["hydra/launcher"] == "joblib" else nullcontext():
            self.outcomes = sweep(jobs, launch, choices.get("experiment"), _command(self.arguments))
        self.has_swept = True

    def __call__(self, config: DictConfig, batch: "Batch | None" = None) -> "Outcome":
        """One job, in this process or in a launcher's worker."""
        from glaucolab.workflows.training.sweep import Batch

        hydra_config = cast(DictConfig, HydraConfig.get())
        try:
            with own_messages():
                job = _job(config, hydra_config)
                outcome = (batch or Batch()).run(job, hydra_config.job.get("num", 0))
        except StoreError as error:
            raise StoreLost(without_passwords(describe_error(error))) from error
        if batch is None:  # Under another sweeper, nobody reads what is returned.
            if outcome.error:
                raise UserError(outcome.error)
            self.outcomes.append(outcome)
        return outcome


def _job(config: DictConfig, hydra_config: DictConfig) -> Job:
    runtime = hydra_config.runtime
    own_folders = [s.path for s in runtime.config_sources if s.provider == "command-line"]
    # A user's own modules lie in the working directory or beside their config files.
    sys.path += [folder for folder in (runtime.cwd, *own_folders) if folder not in sys.path]

    settings = cast(Settings, OmegaConf.to_object(config))
    overrides = cast(list[str], OmegaConf.to_container(hydra_config.overrides.task))
    options = [word for folder in own_folders for word in ("--config-dir", folder)]
    job = Job(
        replace(settings, data=anchored(settings.data, Path(runtime.cwd))),
        dict(runtime.choices),
        _command([*options, *overrides]),
        [_brief(override) for override in overrides if not override.startswith(UNNAMED)],
    )
    return with_inputs(job)


def _command(arguments: Sequence[str]) -> str:
    return shlex.join(["glaucolab", "run", *map(as_shown, arguments)])


def _brief(override: str) -> str:
    key, _, value = override.partition("=")
    return f"{key.lstrip('+').rpartition('.')[2]}={shortened(value, 12)}"


def _explained(error: Exception) -> UserError:
    """Hydra says what is wrong; this adds what would be right."""
    if isinstance(error, MissingConfigException) and error.options:
        group, _, option = str(error.missing_cfg_file).rpartition("/")
        return unknown(group, option, error.options)
    cause = error if isinstance(error, OmegaConfBaseException) else error.__cause__
    is_parts = getattr(cause, "full_key", None) == "descriptor.model.parts"
    if is_parts or "Could not override 'descriptor/parts'" in str(error):
        return UserError("Only a fusion has parts. To choose or set them, add descriptor=fusion.")
    if isinstance(cause, OmegaConfBaseException) and cause.full_key:
        parent, prefix = cause.parent_node, cause.full_key.removesuffix(str(cause.key))
        if isinstance(parent, DictConfig) and cause.key not in (keys := list(parent.keys())):
            valid = [f"{prefix}{key!s}" for key in keys if key != "hydra"]
            return unknown("key", cause.full_key, valid if prefix else [*valid, "experiment"])
        return UserError(f"{cause.full_key}: {str(cause).splitlines()[0]}.")
    return UserError(" ".join(line for line in str(error).splitlines() if "http" not in line))
