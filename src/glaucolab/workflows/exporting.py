"""A model as a folder, for someone who has no store."""

import shutil
import tempfile
from pathlib import Path

from glaucolab.errors import UserError
from glaucolab.report.card import model_card
from glaucolab.workflows.locating import ORIGIN, find_model

CARD = "MODEL_CARD.md"


def export(model_uri: str, folder: Path) -> str:
    """Returns the name of what was exported. The folder appears whole or not at all."""
    if folder.exists() and any(folder.iterdir()):
        raise UserError(
            f"{folder} is not empty. Name a new folder, so that nothing is overwritten."
        )
    found = find_model(model_uri)
    found.load()
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".export-") as scratch:
        draft = Path(scratch, "model")
        shutil.copytree(found.folder, draft, ignore=shutil.ignore_patterns("__pycache__"))
        (draft / ORIGIN).write_text(found.name + "\n")
        run = found.run
        if card := found.card or (run and model_card(run.params, run.metrics, run.tags)):
            (draft / CARD).write_text(card, encoding="utf-8")
        draft.replace(folder)
    return found.name
