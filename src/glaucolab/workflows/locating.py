"""From what `--model` says to a folder on this machine. An exported folder needs no store."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from glaucolab.errors import UserError
from glaucolab.model.glaucolab_loader import CONTENTS, NewerFormat, StoredModel

if TYPE_CHECKING:
    from glaucolab.tracking.queries import StoredRun

ORIGIN = "origin.txt"  # in an exported folder: the version that it was exported from


@dataclass(frozen=True)
class FoundModel:
    name: str  # names a version, since aliases move
    folder: Path
    run: "StoredRun | None" = None
    card: str | None = None  # a registered version's

    def load(self) -> StoredModel:
        if not (self.folder / CONTENTS).is_dir():
            raise UserError(f"{self.name} is not a glaucolab model. `glaucolab export` writes one.")
        try:
            return StoredModel(self.folder / CONTENTS)
        except NewerFormat as error:
            raise UserError(str(error)) from error
        except ModuleNotFoundError as error:
            requirements = self.folder / "requirements.txt"
            raise UserError(
                f"The model needs {error.name}: pip install -r {requirements}"
            ) from error


def find_model(uri: str) -> FoundModel:
    if uri.startswith(("models:/", "runs:/")):
        from glaucolab.tracking.addresses import resolve_model

        return FoundModel(*resolve_model(uri))
    folder = Path(uri).expanduser().absolute()
    if not folder.is_dir():
        raise UserError(
            f"There is no folder {uri}. Give an exported folder, models:/NAME@ALIAS, "
            "models:/NAME/VERSION or runs:/RUN_ID/model."
        )
    origin = folder / ORIGIN
    return FoundModel(origin.read_text().strip() if origin.is_file() else uri, folder)
