"""The gate weighs all the evidence in the store, and refuses what it cannot check."""

import re
import shlex
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from glaucolab._core.errors import UserError
from glaucolab.data.demo import write_demo
from glaucolab.workflows.models import gate
from glaucolab.workflows.training import splitting

GOOD = ("descriptor=zones", "classifier=logistic")
WEAK = ("descriptor=lbp", "classifier=logistic")


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    """Two more clinics, and the second again with its labels reversed."""
    folder = tmp_path_factory.mktemp("sets")
    write_demo(folder / "other", 60, seed=7, size=160)
    reverse(write_demo(folder / "third", 40, seed=8, size=160), folder / "reversed")
    return folder


def reverse(source, target):
    for old, new in ("glaucoma", "normal"), ("normal", "glaucoma"):
        shutil.copytree(source / old, target / new)
    return target


def converted(source, target, mode="RGB"):
    """The same eyes in other files."""
    for image in source.rglob("*.jpg"):
        (folder := target / image.parent.name).mkdir(parents=True, exist_ok=True)
        Image.open(image).convert(mode).save(folder / f"{image.stem}.png")
    return target


def address(run):
    return f"runs:/{run.info.run_id}/model"


def card(lab, run):
    lab("export", folder := Path(tempfile.mkdtemp(dir=".")), "--model", address(run))
    return (folder / "MODEL_CARD.md").read_text()


def champion(lab):
    return lab.client.get_model_version_by_alias("glaucoma", "champion").run_id


def refusal(lab, run):
    with pytest.raises(UserError, match="Not promoted") as caught:
        lab("promote", run.info.run_id)
    return str(caught.value)


def follow(lab, advice, folder):
    commands = re.findall(r"`glaucolab (evaluate .*?)`", advice)
    assert len(commands) == 2
    for command in commands:
        lab(*(folder if word == "FOLDER" else word for word in shlex.split(command)))


@pytest.mark.parametrize("purged", [False, True])
def test_an_incomparable_run_is_refused_until_both_are_evaluated_on_one_set(lab, sets, purged):
    weak = lab.first_run(*WEAK)
    lab("promote", "best", "--force")
    if purged:
        lab.client._tracking_client.store._hard_delete_run(weak.info.run_id)
    good = lab.run(*GOOD, data=sets / "other")
    advice = refusal(lab, good)
    assert ("its run is gone" if purged else "they share no data") in advice

    follow(lab, advice, sets / "third")
    assert "not worse than the holder on 40 images of third" in lab("promote", good.info.run_id)
    assert champion(lab) == good.info.run_id
    if not purged:
        assert "is worse than the holder on 40 images of third" in refusal(lab, weak)


def test_a_set_that_one_of_them_was_trained_on_compares_nothing(lab, sets):
    lab.first_run(*WEAK)
    lab("promote", "best", "--force")
    good = lab.run(*GOOD, data=sets / "other")
    mixed = shutil.copytree(sets / "other", "mixed")
    for image in sorted((sets / "third").rglob("*.jpg"))[::10]:
        shutil.copy(image, f"{mixed}/{image.parent.name}/new_{image.name}")
    follow(lab, refusal(lab, good), mixed)
    assert "could not be compared" in refusal(lab, good)


def test_a_shared_test_set_compares_two_runs_with_no_evaluate(lab, sets):
    lab.run(*WEAK, f"data.test_path={sets / 'third'}")
    lab("promote", "best", "--force")
    lab.run(*GOOD, f"data.test_path={sets / 'third'}", data=sets / "other")
    assert "not worse than the holder on 40 images of third" in lab("promote", "best")


def test_reversed_labels_never_displace_the_holder(lab, sets, tmp_path):
    good = lab.first_run(*GOOD)
    lab("promote", "best")
    backwards = lab.run(*GOOD, data=reverse(lab.eyes, tmp_path / "backwards"))
    advice = refusal(lab, backwards)
    assert "60 of their 60 shared images differ in label" in advice
    follow(lab, advice, sets / "third")
    assert "is worse than the holder" in refusal(lab, backwards)
    assert champion(lab) == good.info.run_id


def test_a_few_shared_images_do_not_stand_for_the_holders_data(lab, sets, tmp_path):
    lab.first_run(*WEAK)
    lab("promote", "best", "--force")
    data = shutil.copytree(sets / "other", tmp_path / "data")
    for image in sorted(lab.eyes.rglob("*.jpg"))[::5]:
        shutil.copy(image, data / image.parent.name / f"shared_{image.name}")
    assert "they share too little data" in refusal(lab, lab.run(*GOOD, data=data))


def test_a_run_that_failed_its_own_test_set_is_refused(lab, sets):
    run = lab.first_run(*GOOD, f"data.test_path={sets / 'reversed'}")
    assert run.data.metrics["auc"] > 0.8 > 0.2 > run.data.metrics["test_auc"]
    assert re.search(r"On reversed \(40 images.*below chance.*may be reversed", refusal(lab, run))


def test_a_failed_evaluation_counts_under_any_name_until_it_is_deleted(lab, sets):
    run = lab.first_run(*GOOD)
    lab("promote", "best", "--name", "trial")
    lab("export", "model", "--model", "models:/trial@champion")
    lab.client.rename_registered_model("trial", "renamed")
    lab("evaluate", sets / "reversed", "--model", "model")
    failed = lab.runs("evaluation")[0].info.run_id
    assert re.search(f"On reversed.*delete run {failed[:8]} in MLflow's UI", refusal(lab, run))
    lab.client.delete_run(failed)
    assert "is now version 1" in lab("promote", run.info.run_id)


def test_an_evaluation_too_small_to_tell_blocks_nothing(lab, sets, tmp_path):
    run = lab.first_run(*GOOD)
    for label in "glaucoma", "normal":
        (tmp_path / "few" / label).mkdir(parents=True)
        shutil.copy(min((sets / "third" / label).iterdir()), tmp_path / "few" / label)
    lab("evaluate", "few", "--model", f"runs:/{run.info.run_id}/model")
    assert "too few images to tell" in lab("promote", "best")


def test_the_same_auc_with_a_threshold_that_misses_glaucoma_is_refused(lab):
    good = lab.first_run(*GOOD)
    blind = lab.run(*GOOD, "validation.threshold=fixed", "validation.target=0.9999")
    assert blind.data.metrics["auc"] == good.data.metrics["auc"]
    assert "gets most glaucoma wrong" in refusal(lab, blind)
    lab("promote", good.info.run_id)
    assert "Its calls are worse than the holder's" in refusal(lab, blind)
    lab("promote", blind.info.run_id, "--force")
    assert "is now version 3" in lab("promote", good.info.run_id)


@pytest.mark.parametrize("images", [60, 700])
def test_noise_in_the_calls_seldom_refuses_an_equal_model(images):
    random, labels = np.random.default_rng(0), np.arange(images) % 2

    def answers(shared):
        scores = 2 * labels + 0.8 * shared + 0.6 * random.normal(size=images)
        threshold = 1 + random.normal(scale=0.15)
        return pd.DataFrame(
            {"label": labels, "group": np.arange(images), "prediction": scores > threshold}
        )

    shared = random.normal(size=(100, images))
    checks = [gate.check_calls(gate.Pairing("", answers(row), answers(row))) for row in shared]
    assert sum(not check.passed for check in checks) <= 2


def test_a_sure_fall_in_sensitivity_is_refused_unless_specificity_makes_up_for_it():
    def calls(missed, false_alarms):
        wrong = np.r_[np.arange(30) < false_alarms, np.arange(30) < missed]
        labels = np.arange(60) // 30
        return pd.DataFrame({"label": labels, "group": range(60), "prediction": labels ^ wrong})

    worse = gate.check_calls(gate.Pairing("", calls(13, 2), calls(6, 6)))
    assert not worse.passed
    assert "are worse than" in worse.finding
    traded = gate.check_calls(gate.Pairing("", calls(13, 2), calls(6, 10)))
    assert traded.passed
    assert "differ, within the limits" in traded.finding


def test_a_failed_test_set_follows_the_model_into_another_run(lab, sets):
    failed = lab.first_run(*GOOD, f"data.test_path={sets / 'reversed'}")
    again = lab.run(*GOOD)
    assert f"delete run {failed.info.run_id[:8]}" in refusal(lab, again)
    assert "| reversed " in card(lab, again)
    renamed = shutil.copytree(lab.eyes, Path("renamed").absolute())
    min(renamed.rglob("*.jpg")).rename(renamed / "glaucoma/z.jpg")
    for much_the_same in (
        lab.run(*GOOD, data=renamed),
        lab.run(*GOOD, "validation.folds=4", "seed=1"),
    ):
        assert "On reversed" in refusal(lab, much_the_same)
    assert "None is on record" in card(lab, lab.run(*GOOD, "classifier.model.C=0.5"))
    assert "None is on record" in card(lab, lab.run(*GOOD, data=sets / "other"))
    lab.client.delete_run(failed.info.run_id)
    assert "is now version 1" in lab("promote", again.info.run_id)


def test_a_failed_evaluation_follows_the_model_to_another_experiment_and_folder(lab, sets):
    first = lab.first_run(*GOOD)
    lab("evaluate", sets / "reversed", "--model", address(first))
    lab.client.delete_run(first.info.run_id)
    moved = shutil.copytree(lab.eyes, Path("moved").absolute())
    assert "On reversed" in refusal(lab, lab.run(*GOOD, "tracking.experiment=two", data=moved))


def test_an_export_is_checked_for_overlap_through_its_run(lab, sets, tmp_path):
    lab("export", "model", "--model", address(lab.run(*GOOD, data=sets / "third")))
    with pytest.raises(UserError, match="was used in training"):
        lab("evaluate", converted(sets / "third", tmp_path / "copies"), "--model", "model")


def test_an_evaluation_unchecked_for_overlap_wins_nothing_but_can_fail(lab, sets, tmp_path):
    lab.first_run(*WEAK)
    lab("promote", "best", "--force")
    data = shutil.copytree(sets / "other", tmp_path / "data")
    good = lab.run(*GOOD, data=data)
    copies = converted(data, tmp_path / "copies")
    data.rename(tmp_path / "away")
    follow(lab, refusal(lab, good), copies)
    assert re.search("no lower, but was not checked for overlap.*put them back", refusal(lab, good))
    assert "| copies (overlap unchecked) " in card(lab, good)
    lab("evaluate", sets / "reversed", "--model", address(good))
    assert "On reversed (40 images, overlap unchecked" in refusal(lab, good)


def test_an_unchecked_evaluation_does_not_replace_a_checked_one(lab, sets, tmp_path):
    lab.first_run(*WEAK)
    lab("promote", "best", "--force")
    data = shutil.copytree(sets / "other", tmp_path / "data")
    good = lab.run(*GOOD, data=data)
    follow(lab, refusal(lab, good), sets / "third")
    min(data.rglob("*.jpg")).unlink()
    lab("evaluate", sets / "third", "--model", address(good))
    assert lab.runs("evaluation")[-1].data.params["overlap_checked"] == "false"
    assert "not worse than the holder on 40 images of third" in lab("promote", good.info.run_id)


def test_folds_that_split_the_other_runs_patients_win_nothing(lab, tmp_path):
    images = sorted(lab.eyes.rglob("*.jpg"))
    rows = [f"{image.name},{image.parent.name},p{n // 3}" for n, image in enumerate(images)]
    (sheet := tmp_path / "patients.csv").write_text("\n".join(["image,label,patient", *rows]))
    honest, flattered = lab.run(*WEAK, f"data.labels={sheet}"), lab.run(*GOOD)
    lab("promote", honest.info.run_id, "--force")
    assert "its score is no lower, but its folds split patients" in refusal(lab, flattered)
    lab("promote", flattered.info.run_id, "--force")
    assert "the holder's score is higher, but its folds split" in refusal(lab, honest)
    better = lab.run(*GOOD, f"data.labels={sheet}")
    lab("promote", lab.run(*WEAK).info.run_id, "--force")
    assert "not worse than the holder on 60 shared images" in lab("promote", better.info.run_id)


def test_deleting_the_holder_leaves_the_one_before_to_be_matched(lab, tmp_path):
    first = lab.first_run(*GOOD)
    lab("promote", "best")
    lab("promote", lab.run(*GOOD, "seed=1").info.run_id, "--force")
    lab.client.delete_model_version("glaucoma", "2")
    with pytest.raises(UserError, match=r"glaucolab rollback .* version 1"):
        lab("predict", lab.eyes)
    backwards = lab.run(*GOOD, data=reverse(lab.eyes, tmp_path / "backwards"))
    assert "differ in label" in refusal(lab, backwards)
    assert "has no holder" in lab("promote", "best", "--unless-held")
    assert "is now version 3" in lab("promote", first.info.run_id)


@pytest.mark.parametrize("in_colour", [0, 2])
def test_a_test_set_that_went_mostly_unanswered_is_not_passed(lab, sets, tmp_path, in_colour):
    grey = converted(sets / "third", tmp_path / "grey", "L")
    for image in sorted((sets / "other").rglob("*.jpg"))[::30][:in_colour]:
        shutil.copy(image, grey / image.parent.name)
    run = lab.run(*GOOD, f"data.test_path={grey}") if in_colour == 0 else lab.run(*GOOD)
    if in_colour:
        lab("evaluate", grey, "--model", address(run))
    assert re.search(r"and 40 with no answer.*most images got no answer", refusal(lab, run))
    assert f"| {in_colour}, and 40 with no answer " in card(lab, run)


def test_a_model_gains_nothing_by_not_answering(lab, sets):
    lab.first_run(*GOOD, f"data.test_path={sets / 'third'}")
    lab("promote", "best")
    rival = lab.run(*GOOD, f"data.test_path={sets / 'third'}", data=sets / "other")
    table = lab.table(rival, "test_predictions.csv")
    table = table.assign(probability=table["label"].astype(float), prediction=table["label"])
    table.loc[::3, ["probability", "prediction"]] = np.nan  # flawless on the rest
    table.to_csv(lab.file(rival, "test_predictions.csv"), index=False)
    assert "worse than the holder on 40 images of third, 14 of which it" in refusal(lab, rival)


@pytest.mark.parametrize(
    ("auc", "passes", "verdict"),
    [
        ((0.167, 0.02, 0.66), True, "too few images to tell"),
        ((0.52, 0.46, 0.58), False, "not surely above chance"),
        ((0.015, 0.002, 0.097), False, "below chance"),
    ],
)
def test_the_verdict_on_a_test_set_follows_its_interval(lab, sets, auc, passes, verdict):
    run = lab.first_run(*GOOD, f"data.test_path={sets / 'third'}")
    for name, value in zip(("test_auc", "test_auc_low", "test_auc_high"), auc, strict=True):
        lab.client.log_metric(run.info.run_id, name, value, step=1)
    assert verdict in (lab("promote", "best") if passes else refusal(lab, run))


def test_an_optimistic_holder_is_displaced_only_by_evidence(lab, sets):
    lab.first_run(*GOOD, "validation=paper")
    lab("promote", "best", "--force")
    assert "the holder's score is higher, but optimistic" in refusal(lab, lab.run(*WEAK))


def test_a_demo_gives_way_to_a_demo_that_it_cannot_be_compared_with(lab, monkeypatch):
    monkeypatch.setattr(splitting, "DEMO_IMAGES", 60)
    first = lab.run(*GOOD, data="null")
    lab("promote", "best")
    lab.client._tracking_client.store._hard_delete_run(first.info.run_id)
    assert "\n**Demo.**" in lab.client.get_model_version("glaucoma", "1").description
    lab.run(*GOOD, "seed=1", data="null")
    assert "is now version 2" in lab("promote", "best", "--unless-held")


def test_editing_a_runs_tags_does_not_get_it_past_the_gate(lab):
    run = lab.first_run(*GOOD, "validation=paper")
    lab.client.set_tag(run.info.run_id, "optimistic", "false")
    lab.client.delete_tag(run.info.run_id, "protocol")
    assert "Its validation is optimistic" in refusal(lab, run)


def test_best_is_the_users_own_unless_an_experiment_is_named(lab, monkeypatch):
    own = lab.run(*GOOD, "tracking.experiment=mine")
    with monkeypatch.context() as patch:
        patch.setattr("psutil.Process.username", lambda _: "ana")
        theirs = lab.run(*GOOD, "tracking.experiment=side")
    assert 'of the experiment "mine"' in lab("promote", "best")
    assert champion(lab) == own.info.run_id
    said = lab("promote", "best", "--experiment", "side")
    assert f"ana's run {theirs.info.run_id[:8]}" in said
    with pytest.raises(UserError, match="Give one"):
        lab("promote", own.info.run_id, "--experiment", "side")
