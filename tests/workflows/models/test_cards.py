"""A card is made from what the store holds now."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest

from glaucolab.data.demo import write_demo
from glaucolab.report.wording import with_interval

GOOD = ("descriptor=zones", "classifier=logistic")


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    return write_demo(tmp_path_factory.mktemp("cards") / "other", 20, seed=7, size=160)


def exported(lab, *arguments):
    lab("export", folder := Path(tempfile.mkdtemp(dir=".")), *arguments)
    return (folder / "MODEL_CARD.md").read_text()


def described(lab):
    return lab.client.get_model_version("glaucoma", "1").description


def record(lab, run, **facts):
    path = lab.file(run, "data.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | facts))


def test_every_evaluation_is_on_the_card_under_its_own_heading(lab, other, tmp_path):
    run = lab.run(*GOOD, f"data.test_path={other}")
    lab("promote", "best")
    for old, new in ("glaucoma", "normal"), ("normal", "glaucoma"):
        shutil.copytree(other / old, tmp_path / "<b>failed" / new)
    lab("evaluate", tmp_path / "<b>failed")
    (failed,) = lab.runs("evaluation")
    by_run = exported(lab, "--model", f"runs:/{run.info.run_id}/model")
    for card in described(lab), exported(lab), by_run:
        inside, outside = card.split("## Results on other data")
        rows = {line.split()[1]: line for line in outside.splitlines() if line.startswith("| ")}
        for name, source in {"other": run, r"\<b\>failed": failed}.items():
            figure = with_interval(source.data.metrics, "test_auc")
            assert figure in rows[name]
            assert figure not in inside


def test_a_typed_note_is_kept_and_does_not_replace_the_card(lab, other):
    lab.first_run(*GOOD, "validation=paper")
    lab("promote", "best", "--force")
    lab.client.update_model_version("glaucoma", "1", "Ask Ana first")
    lab("evaluate", other)
    assert described(lab) == "Ask Ana first"
    card = exported(lab)
    assert "| other " in card
    assert "FORCED: Its validation is optimistic" in card


def test_an_earlier_model_of_the_same_name_lends_no_evaluation(lab, other):
    lab.first_run(*GOOD)
    lab("promote", "best")
    lab("evaluate", other)
    lab.client.delete_registered_model("glaucoma")
    lab("promote", lab.run(*GOOD, "classifier.model.C=0.5").info.run_id)
    assert "None is on record." in exported(lab)


def test_a_model_whose_run_is_gone_keeps_its_last_card_and_gains_evaluations(lab, other):
    run = lab.first_run(*GOOD)
    lab("promote", "best")
    lab.client._tracking_client.store._hard_delete_run(run.info.run_id)
    lab("evaluate", other)
    card = exported(lab)
    assert "\n| other " in card
    assert with_interval(run.data.metrics, "auc") in card.partition("## Its last card")[2]


def test_a_card_does_not_deny_an_evaluation_that_was_purged(lab, other):
    lab.first_run(*GOOD)
    lab("promote", "best")
    lab("evaluate", other)
    for run in [*lab.runs(), *lab.runs("evaluation")]:
        lab.client._tracking_client.store._hard_delete_run(run.info.run_id)
    now, _, last = exported(lab).partition("## Its last card")
    assert "\n\nNone is on record.\n" in now
    assert "> | other " in last


def test_a_model_whose_experiment_was_deleted_is_evaluated_elsewhere(lab, other):
    run = lab.first_run(*GOOD)
    lab("promote", "best")
    lab.client.delete_experiment(run.info.experiment_id)
    lab("evaluate", other)
    assert "| other " in described(lab)


def test_the_card_gives_the_datas_cautions_and_speaks_only_of_known_patients(lab):
    run = lab.first_run(*GOOD)
    record(lab, run, cautions=["The mean colours give the <label> away."])
    card = exported(lab, "--model", f"runs:/{run.info.run_id}/model")
    assert r"- The mean colours give the \<label\> away." in card
    assert "patient" not in card


def test_figures_by_patient_say_how_many_images_they_cover(lab, tmp_path):
    data = shutil.copytree(lab.eyes, tmp_path / "data")
    rows = [
        f"{image.name},{image.parent.name},{f'p{number // 2}' if number % 30 < 20 else ''}"
        for number, image in enumerate(sorted(data.rglob("*.jpg")))
    ]
    (data / "labels.csv").write_text("\n".join(["image,label,patient", *rows]))
    lab.run(*GOOD, data=data)
    lab("promote", "best")
    assert "40 of the images are of 20 patients" in described(lab)
    assert "By patient (40 images)" in described(lab)


def test_a_long_card_is_cut_to_what_a_database_takes_but_exported_whole(lab):
    record(lab, lab.first_run(*GOOD), cautions=["A long caution. " * 10] * 40)
    lab("promote", "best")
    assert len(described(lab)) <= 5000
    assert "Cut short" in described(lab)
    assert "## Promotion" in exported(lab)
