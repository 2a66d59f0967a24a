"""From what `--model` says to a folder on this machine. An exported folder needs no store."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from glaucolab.errors import UserError, describe_error
from glaucolab.model.glaucolab_loader import CONTENTS, NewerFormat, StoredModel

if TYPE_CHECKING:
    from glaucolab.tracking.queries import StoredRun

TOLERANCE = 0.02  # in probability: another processor may round differently
ORIGIN = "origin.txt"  # in an exported folder: the version that it was exported from


@dataclass(frozen=True)
class FoundModel:
    name: str  # names a version, since aliases move
    folder: Path
    run: "StoredRun | None" = None
    card: str | None = None  # a registered version's

    def load(self, tolerance: float = TOLERANCE) -> StoredModel:
        """A model carries its code but not its libraries, so it is made to prove itself."""
        if not (self.folder / CONTENTS).is_dir():
            raise UserError(f"{self.name} is not a glaucolab model. `glaucolab export` writes one.")
        install = f"Install its libraries: pip install -r {self.folder / 'requirements.txt'}"
        try:
            model = StoredModel(self.folder / CONTENTS)
            drift = model.drift()
        except NewerFormat as error:
            raise UserError(str(error)) from error
        except UserError:
            raise
        except Exception as error:
            reason = describe_error(error)
            raise UserError(f"The model does not load. {reason} {install}") from error
        if drift > tolerance:
            raise UserError(
                "The model does not give the answers that it recorded for generated images: "
                f"a probability is off by {drift:.3f}. {install}"
            )
        return model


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
