import json
import shutil

import cv2
import numpy as np
import pytest

from glaucolab._core.errors import UserError
from glaucolab.data.demo import write_demo
from glaucolab.tracking.models import model_folder
from glaucolab.workflows.compare import best_run
from glaucolab.workflows.training import splitting

GOOD = ("descriptor=zones", "classifier=logistic")


def holder(lab):
    return lab.client.get_model_version_by_alias("glaucoma", "champion")


def test_the_best_run_is_promoted_with_its_card_and_a_worse_one_is_refused(lab):
    lab.run("descriptor=zones,lbp", "classifier=logistic")
    worse, best = sorted(lab.runs(), key=lambda run: run.data.metrics["auc"])
    lab("promote", "best")
    assert holder(lab).run_id == best.info.run_id
    card, metrics = holder(lab).description, best.data.metrics
    for fact in (
        f"{metrics['auc']:.3f} ({metrics['auc_low']:.3f} to {metrics['auc_high']:.3f})",
        f"probability of {metrics['threshold']:.3f}",
        "50.0% show glaucoma",
        "positive predictive value",
        "3 folds, grouped, nested",
        "not a medical device",
    ):
        assert fact in card
    assert "already" in lab("promote", "best")
    with pytest.raises(UserError, match="is worse than the holder on 60 shared images"):
        lab("promote", worse.info.run_id)
    assert int(holder(lab).version) == 1


def test_an_optimistic_run_needs_force_and_the_version_records_it(lab):
    run = lab.first_run(*GOOD, "validation=paper")
    with pytest.raises(UserError, match="optimistic"):
        lab("promote", run.info.run_id[:8])
    lab("promote", run.info.run_id, "--force")
    assert holder(lab).tags["forced"] == "true"
    assert "optimistic" in holder(lab).tags["overridden"]


def test_a_model_that_does_not_give_its_recorded_answers_is_refused(lab):
    run = lab.first_run(*GOOD)
    path = model_folder(run.info.run_id) / "data/glaucolab/manifest.json"
    manifest = json.loads(path.read_text())
    manifest["test_vectors"][0]["expected"]["probability"] += 0.01
    path.write_text(json.dumps(manifest))
    with pytest.raises(UserError, match="does not give the answers"):
        lab("promote", "best")
    path.with_name("parts.skops").write_bytes(b"damaged")
    with pytest.raises(UserError, match=r"parts\.skops is damaged"):
        lab("promote", "best")
    lab.client.set_terminated(run.info.run_id, "KILLED")
    with pytest.raises(UserError, match="is KILLED"):
        lab("promote", run.info.run_id, "--force")


def test_unless_held_leaves_a_real_model_in_place(lab, tmp_path):
    lab.first_run(*GOOD)
    lab("promote", "best")
    lab.run(*GOOD, data=write_demo(tmp_path / "other", 60, seed=7, size=160))
    assert "stays at version 1" in lab("promote", "best", "--unless-held")


def test_best_follows_the_sweep_asked_for_last_even_if_it_was_skipped(lab, tmp_path):
    first = lab.first_run(*GOOD)
    lab.run(*GOOD, data=write_demo(tmp_path / "other", 20, seed=7, size=160))
    lab.run(*GOOD)
    lab("promote", "best")
    assert holder(lab).run_id == first.info.run_id


def test_a_run_is_judged_as_it_ships_without_masks(lab, tmp_path):
    data = shutil.copytree(lab.eyes, tmp_path / "data")
    (masks := tmp_path / "masks").mkdir()
    rows = ["image,label"]
    labels = np.random.default_rng(0).permutation(np.arange(60) % 2)
    for image, label in zip(sorted(data.rglob("*.jpg")), labels, strict=True):
        telling = cv2.circle(
            np.zeros((160, 160), np.uint8), (80, 80), 15 + 50 * int(label), 255, -1
        )
        cv2.imwrite(masks / f"{image.stem}.png", telling)
        rows.append(f"{image.name},{label}")
    (data / "labels.csv").write_text("\n".join(rows))
    run = lab.run("descriptor=dwt", f"data.masks={masks}", "data.label_column=label", data=data)
    assert run.data.metrics["auc"] > 0.9
    with pytest.raises(UserError, match=r"With the found disc.*not surely above chance"):
        lab("promote", "best")


def test_ordinary_folds_do_not_displace_a_holder_that_left_out_sources(lab, tmp_path):
    both = f"[{lab.eyes},{write_demo(tmp_path / 'other', 40, seed=7, size=160)}]"
    lab.run(*GOOD, "validation.leave_out=folder", data=both)
    lab("promote", "best")
    lab.run(*GOOD, data=both)
    with pytest.raises(UserError, match=r"validation\.leave_out=folder"):
        lab("promote", "best")


def test_a_holder_whose_run_was_purged_still_predicts_and_can_be_replaced(lab):
    run = lab.first_run(*GOOD)
    lab("promote", "best")
    before = lab("predict", lab.eyes)
    lab.client._tracking_client.store._hard_delete_run(run.info.run_id)
    assert lab("predict", lab.eyes) == before
    lab.run(*GOOD, "seed=1")
    assert "FORCED: It could not be compared" in lab("promote", "best", "--force")


def test_a_demo_never_blocks_or_displaces_a_real_model(lab, monkeypatch):
    monkeypatch.setattr(splitting, "DEMO_IMAGES", 60)
    demo = lab.run(*GOOD, data="null")
    assert demo.data.tags["demo"] == "true"
    lab("promote", "best", "--unless-held")
    real = lab.run(*GOOD)
    lab("promote", "best", "--unless-held")
    with pytest.raises(UserError, match="is a demo"):
        lab("promote", demo.info.run_id, "--force")
    assert holder(lab).run_id == real.info.run_id


def test_rollback_walks_back_through_the_history(lab):
    lab.run(*GOOD, "seed=0,1")
    first, second = (run.info.run_id for run in lab.runs())
    with pytest.raises(UserError, match="nothing to roll back"):
        lab("rollback")
    for run_id in (first, second, first, second):
        lab("promote", run_id, "--force")
    lab.client.delete_model_version("glaucoma", "2")
    for version in (3, 1):
        lab("rollback")
        assert int(holder(lab).version) == version
    with pytest.raises(UserError, match="earliest"):
        lab("rollback")
    lab("promote", second, "--force")
    lab("rollback")
    assert int(holder(lab).version) == 1


@pytest.mark.parametrize("keep_original", [False, True])
def test_a_moved_or_copied_store_opens_its_own_runs_and_models(lab, tmp_path, keep_original):
    run = lab.first_run(*GOOD)
    lab("promote", "best")
    lab.client.delete_run(lab.run(*GOOD, "seed=1").info.run_id)
    before = lab("predict", lab.eyes), lab("compare")
    moved = shutil.copytree(tmp_path / "mlruns", tmp_path / "elsewhere")
    if not keep_original:
        shutil.rmtree(tmp_path / "mlruns")
    lab.use_store(moved)
    assert (lab("predict", lab.eyes), lab("compare")) == before
    assert model_folder(run.info.run_id).is_relative_to(moved)
    assert str(moved) in lab.client.get_model_version_download_uri("glaucoma", "1")
    assert lab.file(lab.run("seed=2"), "").is_relative_to(moved)


def test_a_registered_model_outlives_its_deleted_run_and_experiment(lab):
    run = lab.first_run(*GOOD)
    lab("promote", "best")
    before = lab("predict", lab.eyes)
    lab.client.delete_experiment(run.info.experiment_id)
    assert lab("predict", lab.eyes) == before
    with pytest.raises(UserError, match=r"was deleted. Restore .*tracking\.experiment="):
        lab.run(*GOOD)


def test_a_run_of_a_newer_format_is_left_out_and_refused_only_by_name(lab, monkeypatch, caplog):
    older = lab.first_run(*GOOD)
    with monkeypatch.context() as patch:
        patch.setattr("glaucolab.tracking.runs.recording.RUN_FORMAT", 2)
        patch.setattr("glaucolab.tracking.runs.stored.RUN_FORMAT", 2)
        newer = lab.run(*GOOD, "seed=1").info.run_id
    assert f"newer format: {newer[:8]}" in " ".join(lab("compare").split())
    lab("promote", "best")
    assert holder(lab).run_id == older.info.run_id
    assert f"newer format: {newer[:8]}" in caplog.text
    for command in "compare", "promote":
        with pytest.raises(UserError, match=r"format 2.*Upgrade"):
            lab(command, newer)


def test_editing_the_format_tag_changes_nothing(lab):
    run = lab.first_run(*GOOD)
    before = lab("compare")
    lab.client.set_tag(run.info.run_id, "glaucolab.format", "2")
    assert lab("compare") == before


def test_the_run_asked_for_last_wins_an_exact_tie(lab):
    rules = [f"validation.target={target}" for target in (0.4, 0.5, 0.6)]
    runs = {rule: lab.run(*GOOD, "validation.threshold=fixed", rule) for rule in rules}
    for rule in rules:
        lab.run(*GOOD, "validation.threshold=fixed", rule)
        first = json.loads(lab("compare", "--format", "json"))[0]
        assert first["run_id"] == best_run().run_id == runs[rule].info.run_id
