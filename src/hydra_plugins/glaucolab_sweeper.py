"""A sweeper that shows the application every job before any is launched.

That is how a typo fails before any work, a finished run is skipped, and runs get one parent.
Hydra takes sweepers from this namespace only, and imports them into every application, so this
one imports nothing of glaucolab's.
"""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import product
from types import SimpleNamespace
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig


class GlaucolabSweeper(Sweeper):
    """Runs every combination of the values. It is configured as Hydra's basic sweeper is."""

    config: DictConfig
    hydra_context: HydraContext
    application: Any  # the task function, which also has `sweep(configs, launch)`

    def __init__(self, max_batch_size: int | None, params: Mapping[str, str] | None = None) -> None:
        self.preset = [f"{key}={values}" for key, values in (params or {}).items()]

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self.hydra_context, self.application, self.config = hydra_context, task_function, config

    def sweep(self, arguments: list[str]) -> None:
        loader = self.hydra_context.config_loader
        overrides = OverridesParser.create(loader).parse_overrides(self.preset + arguments)
        choices = {override.get_key_element(): _values(override) for override in overrides}
        jobs = [
            [f"{key}={value}" for key, value in zip(choices, values, strict=True)]
            for values in product(*choices.values())
        ]
        configs = [loader.load_sweep_config(self.config, job) for job in jobs]
        if self.config.hydra.runtime.choices["hydra/launcher"] == "basic":
            # It would compose each job again, which takes as long as a small run.
            known: Any = SimpleNamespace(load_sweep_config=lambda _, job: configs[jobs.index(job)])
            self.hydra_context = replace(self.hydra_context, config_loader=known)
        self.application.sweep(list(map(deepcopy, configs)), partial(self._launch, jobs))

    def _launch(self, jobs: list[list[str]], positions: Sequence[int], batch: Any) -> list[Any]:
        launcher = Plugins.instance().instantiate_launcher(
            self.hydra_context, partial(self.application, batch=batch), self.config
        )
        results = launcher.launch([jobs[position] for position in positions], initial_job_idx=0)
        return [result.return_value for result in results]


def _values(override: Override) -> list[str]:
    if not override.is_sweep_override():
        return [override.get_value_element_as_str()]
    if override.key_or_group == "experiment":
        raise HydraException("Each experiment is a sweep of its own. Run them one at a time.")
    if not override.is_discrete_sweep():
        raise HydraException(f"{override.input_line} cannot be swept. List the values instead.")
    return list(override.sweep_string_iterator())
