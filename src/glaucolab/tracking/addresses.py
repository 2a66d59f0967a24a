"""What a model URI points at, right now."""

import re
from pathlib import Path

from glaucolab.errors import UserError
from glaucolab.tracking.models import model_folder, on_this_machine
from glaucolab.tracking.queries import StoredRun, resolve_run
from glaucolab.tracking.registry import Alias, find_version, run_of, uri_of
from glaucolab.tracking.store import open_store, store_errors, unless_missing


@store_errors()
def resolve_model(uri: str) -> tuple[str, Path, StoredRun | None, str | None]:
    """A name that will not move, the folder, the run, and a registered version's card."""
    if match := re.fullmatch(r"runs:/(\w+)(/model)?/?", uri):
        return _of_run(match[1])
    if match := re.fullmatch(r"models:/(m-\w+)", uri):
        with unless_missing():
            return _of_run(str(open_store().get_logged_model(match[1]).source_run_id))
    version = None
    if match := re.fullmatch(r"models:/([^/@]+)@(.+)", uri):
        version = Alias(match[1], match[2]).holder()
    elif match := re.fullmatch(r"models:/([^/@]+)/(\d{1,9})", uri):
        version = find_version(match[1], match[2])
    if version is None:
        raise UserError(
            f"There is no model at {uri}. Promote one with `glaucolab promote best`, or give "
            "--model as models:/NAME@ALIAS, models:/NAME/VERSION, runs:/RUN_ID/model or a folder."
        )
    location = open_store().get_model_version_download_uri(version.name, version.version)
    return uri_of(version), on_this_machine(location), run_of(version), version.description


def _of_run(prefix: str) -> tuple[str, Path, StoredRun, None]:
    run = resolve_run(prefix)
    return f"runs:/{run.run_id}/model", model_folder(run.run_id), run, None
