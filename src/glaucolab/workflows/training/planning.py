"""One run, from its config to its record."""

import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

from glaucolab._core.cache import ArrayCache, digest
from glaucolab._core.errors import UserError
from glaucolab._core.source import PLUMBING, Code, code_behind, installed_version, modules_of
from glaucolab._core.words import some
from glaucolab.classifiers.base import BinaryClassifier
from glaucolab.data.head_start import end_head_start
from glaucolab.evaluation.covariates import CovariateTable
from glaucolab.evaluation.nested import Result, Validation
from glaucolab.model.describer import Describer
from glaucolab.model.storage.runtime.manifest import MODEL_FORMAT
from glaucolab.optimizers.search import Search
from glaucolab.tracking.schema import AXES, RUN_FORMAT, Inputs
from glaucolab.workflows.training.building import build_method
from glaucolab.workflows.training.plugins import target_modules
from glaucolab.workflows.training.settings import Job
from glaucolab.workflows.training.splitting import SplitData, split_data

# A run's results come from this module, from the run's parts, and from what those import...
COMPUTING = "glaucolab.workflows.training.results"
# ...but for what only shows or stores them, or gives what the identity holds as data and config.
NOT_COMPUTING = (
    *PLUMBING,
    *(
        f"glaucolab.{name}"
        for name in ("auditing", "model.storage.runtime.manifest", "report", "tracking")
    ),
    *(f"glaucolab.data.{name}" for name in ("demo", "head_start", "loading", "source", "summary")),
    *(f"glaucolab.workflows.training.{name}" for name in ("figures", "plugins", "settings")),
    *("hydra", "yaml"),
)


@dataclass(frozen=True)
class PlannedRun:
    """A job that has been checked and is ready to run."""

    job: Job
    data: SplitData
    describer: Describer
    search: Search

    @classmethod
    def of(cls, job: Job) -> "PlannedRun":
        """Raises `UserError` for whatever would stop the job."""
        return cls.all_of([job])[0]

    @classmethod
    def all_of(cls, jobs: Sequence[Job]) -> list["PlannedRun"]:
        """Every job's settings and limits are checked before any job's images are opened."""
        methods = [build_method(job.settings) for job in jobs]
        end_head_start()
        runs = []
        for job, (describer, search) in zip(jobs, methods, strict=True):
            data = split_data(job.settings.data, job.settings.validation, job.settings.seed)
            _refuse_pretended_colour(describer, data)
            if describer.descriptor.uses_ready_model:
                data = data.for_ready_model
            if isinstance(search.classifier, BinaryClassifier):
                changes = search.classifier.changes_for(len(data.dataset))
                search.classifier.set_params(**changes)
                job = _as_if_asked(job, changes)
            runs.append(cls(job, data, describer, search))
        return runs

    def validate(self) -> Result:
        return self.validation().run()

    def validation(self) -> Validation:
        data, checkpoints = self.data, ArrayCache("search", self.identity)
        arguments = data.dataset, data.groups, data.plan, data.protocol
        return Validation(*arguments, self.describer, self.search, checkpoints, self.covariates)

    @property
    def covariates(self) -> CovariateTable | None:
        """Those that its model goes by."""
        return None if self.job.settings.inputs == Inputs.IMAGE else self.data.covariates

    @cached_property
    def choices(self) -> dict[str, str]:
        """The options in effect. With nothing to vary, every optimizer is `none`."""
        choices = {axis: self.job.choices[axis] for axis in AXES}
        choices |= {"channel": self.describer.channel, "preprocess": self.describer.preprocess}
        return choices if self.search.space else choices | {"optimizer": "none"}

    @cached_property
    def name(self) -> str:
        """Such as "lbp-green-svm-grid seed=1"."""
        return " ".join(["-".join(self.choices[axis] for axis in AXES[:4]), *self.job.tweaks])

    @cached_property
    def code(self) -> Code:
        """All that computes its results."""
        settings, search = self.job.settings, self.search
        sampler = settings.optimizer.sampler if search.space else None
        named = target_modules([settings.descriptor.model, settings.classifier.model, sampler])
        built = modules_of(self.describer.descriptor, search.classifier)
        unused = () if search.space else ("optuna",)
        return code_behind(COMPUTING, *named, *built, without=NOT_COMPUTING + unused)

    @cached_property
    def versions(self) -> dict[str, str | None]:
        """For the record."""
        return {
            "code": self.code.digest(),
            "python": platform.python_version(),
            **self.code.versions(),
            **{name: installed_version(name) for name in ("hydra-core", "mlflow")},
        }

    @cached_property
    def identity(self) -> str:
        """A hash of all that affects the results: the data, the code and the config."""
        settings, search = self.job.settings, self.search
        return digest(
            self.data.identity,
            self.versions["code"],
            [RUN_FORMAT, MODEL_FORMAT],
            self.choices,
            self.describer.identity(),
            settings.classifier.model,
            [settings.optimizer.sampler, search.space, search.trials, search.metric]
            if search.space
            else None,
            asdict(settings.validation),
            settings.tracking.stages_figure,
            settings.seed,
            *filter(None, [settings.inputs]),
        )


def _as_if_asked(job: Job, changes: Mapping[str, object]) -> Job:
    """The classifier's changed parameters then show in the run's name, config and identity."""
    asked = job.settings.classifier
    classifier = replace(asked, model={**asked.model, **changes})
    tweaks = [*job.tweaks, *(f"{name}={value}" for name, value in changes.items())]
    return replace(job, settings=replace(job.settings, classifier=classifier), tweaks=tweaks)


def _refuse_pretended_colour(describer: Describer, data: SplitData) -> None:
    external = data.external.dataset.samples if data.external else ()
    grey = [sample.name for sample in (*data.dataset.samples, *external) if sample.is_grey]
    if grey and describer.descriptor.uses_channel and describer.channel != "gray":
        raise UserError(
            f"channel={describer.channel} needs colour, but {len(grey)} of the images are grey "
            f"({some(grey)}). Use channel=gray."
        )
