"""Whatever is done to the registry from outside, as MLflow's UI does it, the commands stay true."""

import json
from pathlib import Path

import pytest
from mlflow import MlflowClient

from glaucolab._core.errors import UserError
from glaucolab.tracking.models import model_id_of
from glaucolab.tracking.registry import turns
from glaucolab.tracking.registry.aliases import Alias
from glaucolab.workflows.training import splitting

GOOD = ("descriptor=zones", "classifier=logistic")
CHAMPION = Alias("glaucoma", "champion")


@pytest.fixture
def run_id(lab):
    return lab.first_run(*GOOD).info.run_id


def promote(run_id, times=1):
    for _ in range(times):
        CHAMPION.promote(run_id, "card", {}, in_place_of=CHAMPION.holder())


def register(lab, run_id, name="glaucoma", **details):
    """With no tags and no run: only where the logged model's files are."""
    if not lab.client.search_registered_models(f"name = '{name}'"):
        lab.client.create_registered_model(name)
    source = lab.client.get_logged_model(model_id_of(run_id)).artifact_location
    version = lab.client.create_model_version(name, source, **details).version
    lab.client.set_registered_model_alias(name, "champion", version)


def way_back(lab):
    """The versions through which `rollback` walks."""
    numbers = []
    while True:
        try:
            lab("rollback")
        except UserError:
            return numbers
        numbers.append(int(CHAMPION.holder().number))


@pytest.mark.parametrize(("promotions", "expected"), [(1, [1]), (2, [2, 1])])
def test_rollback_undoes_a_move_to_a_version_made_in_the_ui(lab, run_id, promotions, expected):
    promote(run_id, promotions)
    register(lab, run_id)
    assert way_back(lab) == expected


def test_rollback_undoes_a_move_back_that_was_made_in_the_ui(lab, run_id):
    promote(run_id, 3)
    lab.client.set_registered_model_alias("glaucoma", "champion", "1")
    assert way_back(lab) == [3, 2, 1]


def test_a_promotion_after_a_move_in_the_ui_forgets_no_holder(lab, run_id):
    promote(run_id)
    register(lab, run_id)
    promote(run_id)
    assert way_back(lab) == [2, 1]


def test_rollback_restores_a_deleted_alias_and_passes_over_a_deleted_champion(lab, run_id):
    promote(run_id, 3)
    lab.client.delete_registered_model_alias("glaucoma", "champion")
    assert "version 3" in lab("rollback")
    lab.client.delete_model_version("glaucoma", "3")
    assert way_back(lab) == [2, 1]
    lab.client.delete_model_version("glaucoma", "1")
    with pytest.raises(UserError, match="has been deleted"):
        lab("rollback")


def test_a_spoilt_history_tag_stops_nothing(lab, run_id):
    promote(run_id)
    lab.client.set_registered_model_tag("glaucoma", "glaucolab.holders.champion", "{oops")
    promote(run_id)
    assert way_back(lab) == [1]


def test_a_demo_registered_in_the_ui_is_known_for_one(lab, run_id, monkeypatch):
    monkeypatch.setattr(splitting, "DEMO_IMAGES", 60)
    demo = lab.run(*GOOD, data="null").info.run_id
    lab.client.set_tag(demo, "demo", "false")
    register(lab, demo, description="Looks fine to me")
    lab("export", "model")
    card = Path("model/MODEL_CARD.md").read_text()
    assert "**Demo.**" in card
    assert "not registered by glaucolab promote" in card
    assert "is now version 2" in lab("promote", run_id, "--unless-held")
    assert "version 1, a demo" in lab("rollback")


def test_a_real_version_made_in_the_ui_is_defended(lab, run_id):
    register(lab, run_id, tags={"demo": "true"})
    lab.run("descriptor=lbp", "classifier=logistic", "tracking.experiment=weak")
    with pytest.raises(UserError, match="is worse than the holder on 60 shared images"):
        lab("promote", "best")


@pytest.mark.parametrize("name", ["Glaucoma screening (v2)", "œil@home"])
def test_any_name_that_mlflow_takes_works_with_an_alias(lab, run_id, name):
    register(lab, run_id, name)
    assert f"models:/{name}/1" in lab("predict", lab.eyes, "--model", f"models:/{name}@champion")
    lab("promote", lab.run(*GOOD, "seed=1").info.run_id, "--name", name, "--force")
    assert "version 1" in lab("rollback", "--name", name)


def test_a_promoted_model_is_linked_to_its_versions(lab, run_id):
    promote(run_id, 2)
    links = lab.client.get_logged_model(model_id_of(run_id)).tags["mlflow.modelVersions"]
    assert json.loads(links) == [{"name": "glaucoma", "version": number} for number in (1, 2)]


class Killed(BaseException):
    pass


@pytest.mark.parametrize("writes", range(1, 5))
def test_a_killed_promotion_blocks_nobody_and_leaves_a_true_history(
    lab, run_id, monkeypatch, writes
):
    promote(run_id)
    done = []

    def dying(write):
        def until_killed(*arguments):
            if len(done) >= writes:
                raise Killed
            done.append(write(*arguments))

        return until_killed

    with monkeypatch.context() as patch:
        for kind in "set_registered_model_tag", "set_registered_model_alias":
            patch.setattr(MlflowClient, kind, dying(getattr(MlflowClient, kind)))
        patch.setattr(MlflowClient, "delete_registered_model_tag", dying(None))
        with pytest.raises(Killed):
            promote(run_id)
    had_moved = CHAMPION.holder().number == "2"
    assert had_moved == (writes >= 3)

    monkeypatch.setattr(turns, "LONGEST_TURN", 0.1)
    promote(run_id)
    assert way_back(lab) == [2] * had_moved + [1]
    assert list(lab.client.get_registered_model("glaucoma").tags) == ["glaucolab.holders.champion"]


def test_a_promotion_that_stalls_and_loses_its_turn_moves_nothing(lab, run_id, monkeypatch):
    promote(run_id)
    monkeypatch.setattr(turns, "LONGEST_TURN", 0.1)
    create = MlflowClient.create_model_version

    def overtaken(*arguments, **keywords):
        monkeypatch.setattr(MlflowClient, "create_model_version", create)
        promote(run_id)
        return create(*arguments, **keywords)

    monkeypatch.setattr(MlflowClient, "create_model_version", overtaken)
    with pytest.raises(UserError, match="was held up"):
        promote(run_id)
    assert CHAMPION.holder().number == "2"
    assert way_back(lab) == [1]
