"""What a model URI points at, right now."""

import re
import shlex
from pathlib import Path

from glaucolab._core.errors import UserError
from glaucolab.tracking.models import model_folder, on_this_machine
from glaucolab.tracking.registry.aliases import Alias
from glaucolab.tracking.registry.versions import Version, find_version
from glaucolab.tracking.runs.queries import StoredRun, resolve_run
from glaucolab.tracking.store import open_store, store_errors, unless_missing


@store_errors()
def resolve_model(uri: str) -> tuple[str, Path, StoredRun | None]:
    """A name for the model that will not move, its folder, and its run unless that is gone."""
    if match := re.fullmatch(r"runs:/(\w+)(/model)?/?", uri):
        return _of_run(match[1])
    if match := re.fullmatch(r"models:/(m-\w+)", uri):
        with unless_missing():
            return _of_run(str(open_store().get_logged_model(match[1]).source_run_id))
    if version := version_at(uri):
        run = version.run()
        return version.uri, on_this_machine(version.location()), run.readable() if run else None
    if (alias := _alias_at(uri)) and (last := alias.last_holder()):
        raise UserError(
            f"There is no model at {uri}: the alias or its holder was deleted. `glaucolab rollback "
            f"--name {shlex.quote(alias.model)} --alias {alias.name}` gives it to version "
            f"{last.number}."
        )
    raise UserError(
        f"There is no model at {uri}. Promote one with `glaucolab promote best`, use the ready "
        "model with --model builtin, or give --model as models:/NAME@ALIAS, models:/NAME/VERSION, "
        "runs:/RUN_ID/model or a folder."
    )


def version_at(uri: str) -> Version | None:
    """The version at models:/NAME@ALIAS or models:/NAME/VERSION, if there is one."""
    if alias := _alias_at(uri):
        return alias.holder()
    if match := re.fullmatch(r"models:/([^/]+)/(\d{1,9})", uri):
        return find_version(match[1], match[2])
    return None


def _alias_at(uri: str) -> Alias | None:
    match = re.fullmatch(r"models:/([^/]+)@([^/@]+)", uri)
    return Alias(match[1], match[2]) if match else None


def _of_run(prefix: str) -> tuple[str, Path, StoredRun]:
    run = resolve_run(prefix)
    return f"runs:/{run.run_id}/model", model_folder(run.run_id), run
