"""`--model builtin`: the model in the package, which needs no store and no folder of its own."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

from glaucolab import __version__
from glaucolab._core.cache import digest
from glaucolab._core.errors import UserError
from glaucolab.model.ready import NUMBERS, read_numbers, ready_model
from glaucolab.model.storage.runtime import TOLERANCE, Model
from glaucolab.model.storage.runtime.answers import COLUMNS, answered_statuses
from glaucolab.model.storage.runtime.manifest import MODEL_FORMAT, Manifest, ModelError
from glaucolab.workflows.models.defaults import BUILTIN
from glaucolab.workflows.models.finding import CARD, ORIGIN, FoundModel

NAME = f"{BUILTIN}:{__version__}"


@dataclass(frozen=True)
class ReadyModel(FoundModel):
    name: str = NAME
    folder: Path = NUMBERS.parent

    def load(self, tolerance: float = TOLERANCE) -> Model:
        numbers = read_numbers()
        declared = {
            "format": MODEL_FORMAT,
            "outputs": COLUMNS,
            "answered": answered_statuses(has_covariates=False),
            "lineage": _lineage(),
            "uses_ready_model": True,
            **numbers,  # with the test vectors
        }
        score = ready_model(numbers).predict
        try:
            return Model(Manifest(self.folder, declared), score, tolerance=tolerance)
        except ModelError as error:
            raise UserError(
                f"{error} A file of glaucolab is damaged, or a library computes differently. "
                "Install glaucolab again, with the versions in its constraints.txt."
            ) from error

    def card(self) -> str:
        from tabulate import tabulate

        numbers = read_numbers()
        return Template((self.folder / "card.md").read_text(encoding="utf-8")).substitute(
            name=self.name,
            images=f"{numbers['images']:,}",
            threshold=f"{numbers['decision']['threshold']:.3f}",
            results=tabulate(numbers["results"], "keys", "github", disable_numparse=True),
        )

    def run_id(self) -> str:
        """No run made it. By this stand-in, the store links its evaluations and adaptations."""
        return digest(read_numbers())

    def as_files(self) -> FoundModel:
        return FoundModel(self.name, Path(_exported(self).name), is_stored=False)


@cache
def _exported(found: ReadyModel) -> TemporaryDirectory[str]:
    """An ordinary export, which lasts as long as this process."""
    from glaucolab.tracking.models import save_whole_model

    found.load()  # The export records the answers of here and now, so those must be right.
    folder = Path((scratch := TemporaryDirectory(prefix="glaucolab-")).name)
    save_whole_model(ready_model(read_numbers()), _lineage(), found.run_id(), folder)
    (folder / ORIGIN).write_text(f"{found.name}\n")
    (folder / CARD).write_text(found.card(), encoding="utf-8")
    return scratch


def _lineage() -> dict[str, object]:
    counts = {key: read_numbers()[key] for key in ("images", "glaucoma_images")}
    return {"ready_model": NAME, "demo": False, **counts}
