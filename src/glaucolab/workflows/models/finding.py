"""From what `--model` says to a model. The ready one and an exported folder need no store."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from glaucolab._core.cache import work_folder
from glaucolab._core.errors import UserError, describe_error
from glaucolab.data.covariates import Covariate
from glaucolab.model.storage.runtime import TOLERANCE, Model, StoredModel
from glaucolab.model.storage.runtime.manifest import CONTENTS, Manifest, ModelError, library_advice
from glaucolab.tracking.location import embedded_database
from glaucolab.workflows.models.defaults import BUILTIN

if TYPE_CHECKING:
    from glaucolab.tracking.runs.queries import StoredRun

# In an exported folder:
ORIGIN = "origin.txt"  # the version that it was exported from
CARD = "MODEL_CARD.md"
UNFINISHED = "EXPORT_UNFINISHED"  # is there until all the rest is


@dataclass(frozen=True)
class FoundModel:
    name: str  # names a version, since aliases move
    folder: Path
    run: "StoredRun | None" = None
    is_demo: bool = False  # by its run or its card: the first release's models do not say so
    is_stored: bool = True  # false for an export, which asks no store for its code

    def load(self, tolerance: float = TOLERANCE) -> Model:
        """The model, once it has given the answers that it recorded. Else a `UserError`."""
        from glaucolab._core.compiled import kernel_folder

        if (self.folder / UNFINISHED).exists():
            raise UserError(f"The export to {self.folder} did not finish. Export to it again.")
        if not (self.folder / CONTENTS).is_dir():
            raise UserError(f"{self.name} is not a glaucolab model. `glaucolab export` writes one.")
        # An older model's code would otherwise need a home folder that can be written.
        os.environ["NUMBA_CACHE_DIR"] = kernel_folder()
        fetch = self._fetch if self.is_stored else None
        try:
            workspace = work_folder("code")
            return StoredModel(self.folder / CONTENTS, fetch, workspace, self.is_demo, tolerance)
        except UserError:
            raise
        except ModelError as error:
            raise UserError(str(error)) from error
        except Exception as error:
            reason = describe_error(error) + library_advice(self.folder / CONTENTS)
            raise UserError(f"The model does not load. {reason}") from error

    def card(self) -> str:
        """Its card in Markdown, as of now. Empty for a folder that has none."""
        if not self.is_stored:
            return _text_of(self.folder / CARD)
        from glaucolab.workflows.models.cards import current_card

        return current_card(self.name, self.run)

    def run_id(self) -> str | None:
        """The run that made it, in this store or in another."""
        from glaucolab.tracking.registry.versions import run_id_in

        return run_id_in(str(self.folder))

    def as_files(self) -> "FoundModel":
        """The same model as files that can be copied, which all but the ready model are already."""
        return self

    def _fetch(self, bundle: str) -> Path:
        from glaucolab.tracking.models import shared_bundle

        return shared_bundle(self.folder / CONTENTS, bundle)


def find_model(uri: str) -> FoundModel:
    if is_in_store(uri):
        return _in_store(uri)
    if re.fullmatch(rf"{BUILTIN}(:[^/]*)?", uri):
        return _in_package(uri)
    folder = Path(uri).expanduser().absolute()
    if not folder.is_dir():
        raise UserError(
            f"There is no folder {uri}. Give {BUILTIN} for the ready model, an exported folder, "
            "models:/NAME@ALIAS, models:/NAME/VERSION or runs:/RUN_ID/model."
        )
    name = _text_of(folder / ORIGIN).strip() or uri
    return FoundModel(name, folder, is_demo=_says_demo(_text_of(folder / CARD)), is_stored=False)


def covariates_of(manifest: Manifest) -> list[Covariate]:
    """Those that a model needs from a sheet."""
    return [Covariate(c["name"], c["kind"], c["unit"]) for c in manifest.covariates]


def is_in_store(uri: str) -> bool:
    return uri.startswith(("models:/", "runs:/"))


def _in_store(uri: str) -> FoundModel:
    if (database := embedded_database()) and not database.exists():
        raise UserError(
            f"There is no store at {database}, so no model at {uri}. Use the ready model with "
            f"--model {BUILTIN}, train your own with `glaucolab run`, go to the folder that holds "
            "mlruns/, or set MLFLOW_TRACKING_URI."
        )
    from glaucolab.tracking.registry.addresses import resolve_model
    from glaucolab.tracking.schema import is_demo
    from glaucolab.workflows.models.cards import current_card

    name, folder, run = resolve_model(uri)
    demo = is_demo(run.params) if run else _says_demo(current_card(name, None) or "")
    return FoundModel(name, folder, run, demo)


def _in_package(uri: str) -> FoundModel:
    from glaucolab.workflows.models.ready import NAME, ReadyModel

    if uri == BUILTIN and Path(BUILTIN, "MLmodel").exists():
        raise UserError(
            f"{BUILTIN} names both the ready model and a model's folder here. Give {NAME} for the "
            f"first, or ./{BUILTIN} for the second."
        )
    if uri not in (BUILTIN, NAME):
        raise UserError(
            f"This glaucolab has {NAME}, and not {uri}. Give {BUILTIN}, or install that release, "
            "or give a folder to which it exported its ready model."
        )
    return ReadyModel()


def _says_demo(card: str) -> bool:
    return "\n**Demo.**" in card


def _text_of(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
