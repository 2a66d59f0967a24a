"""From a real store to every format of the leaderboard."""

import json
import re
from dataclasses import astuple, replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from mlflow.utils.file_utils import local_file_uri_to_path
from PIL import Image

from glaucolab._core.errors import UserError
from glaucolab.evaluation.comparison import ComparedRuns, Estimate
from glaucolab.evaluation.metrics import summarize
from glaucolab.report.csv_text import from_csv, to_csv
from glaucolab.report.leaderboard import text as text_module
from glaucolab.report.leaderboard.page import leaderboard_html
from glaucolab.report.leaderboard.text import leaderboard_text
from glaucolab.tracking.runs import queries
from glaucolab.tracking.runs.artifacts import read_text
from glaucolab.tracking.runs.recording import record_run
from glaucolab.tracking.schema import AXES, Artifact, Kind, Tag
from glaucolab.tracking.store import open_experiment, open_store
from glaucolab.workflows.compare import best_run, compare, corrected_auc

NAMES = ["<b>.png", "=1+1.png", *(f"{number:03}.png" for number in range(118))]
LABELS = np.arange(120) % 2
ODD_OPTION = "my_<i>|50%&"


def add_run(experiment, folder, separation, seed, tags=(), metrics=(), facts=(), **params):
    scores = separation * (LABELS - 0.5) + np.random.default_rng(seed).normal(size=120)
    scores[0] = 3  # a normal image that every run gets wrong
    predictions = pd.DataFrame({"image": NAMES, "label": LABELS, "group": range(120), "fold": 0})
    predictions = predictions.assign(
        probability=1 / (1 + np.exp(-scores)), prediction=1 * (scores > 0)
    )
    data = {"name": "clinic", "folders": {"": str(folder)}, "notes": [], "images": 120}
    data |= {"glaucoma": 60, "patients": 120, "groups": 120, "same_eye_pairs": []}
    data |= {"excluded": {"broken.png": "truncated"}} | dict(facts)
    usual = {Tag.COMPARABLE: "a", Tag.DATA: "clinic", Tag.PROTOCOL: "nested"}
    tags = usual | {Tag.COMMAND: f"glaucolab run seed={seed}"} | dict(tags)
    with record_run(open_experiment(experiment), "a run", Kind.CONFIGURATION, tags) as record:
        record.log_params(dict.fromkeys(AXES, "usual") | {"tuned.C": seed} | params)
        record.log_files(
            {Artifact.PREDICTIONS: to_csv(predictions), Artifact.DATA: json.dumps(data)}
        )
        record.log_metrics(summarize(predictions, 0) | {"fold_auc": [0.5, np.nan]} | dict(metrics))
    return record.run_id


@pytest.fixture(scope="module")
def ids(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compare")
    Image.new("RGB", (40, 30), "orange").save(folder / NAMES[0])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
        made = SimpleNamespace(folder=folder, elsewhere=add_run("other", folder, 6, 0))
        flattering = {
            Tag.COMPARABLE: "b",
            Tag.PROTOCOL: "paper",
            Tag.OPTIMISTIC: True,
            Tag.DEMO: True,
        }
        extras = {"mean_fold_auc": 0.777, "test_auc": 0.666}
        ungrouped = {"validation.grouped": False}
        made.paper = add_run("main", folder, 5, 1, flattering, extras, **ungrouped)
        with record_run(open_experiment("main"), "sweep", Kind.SWEEP, {Tag.IDENTITY: "s"}) as sweep:
            made.sweep, child = sweep.run_id, {Tag.PARENT: sweep.run_id}
            made.good = add_run("main", folder, 2.3, 2, child, descriptor="lbp", radius=1)
            made.noise = add_run("main", folder, 0, 3, child, descriptor=ODD_OPTION)
        made.best = add_run("main", folder, 2.5, 2, descriptor="lbp", radius=2)
        made.failed, made.deleted = (add_run("main", folder, 9, seed) for seed in (4, 5))
        open_store().set_terminated(made.failed, "FAILED")
        open_store().delete_run(made.deleted)
        yield made


def ranking(board):
    return [[entry.run_id for entry in table.entries] for table in board.tables]


def test_by_default_only_runs_comparable_with_the_latest_are_ranked(ids):
    board = compare()
    assert ranking(board) == [[ids.best, ids.good, ids.noise]]
    assert [entry.tied_with_best for entry in board.tables[0].entries][::2] == [True, False]
    assert board.notes == [
        "Left out: 1 run not finished (FAILED); 1 run under another protocol (paper)."
    ]
    assert best_run().run_id == ids.best


def test_runs_are_chosen_by_experiment_sweep_or_prefix(ids):
    assert ranking(compare(experiment="other")) == [[ids.elsewhere]]
    assert ranking(compare([ids.sweep[:8], ids.good])) == [[ids.good, ids.noise]]


def test_runs_that_are_not_comparable_get_tables_of_their_own(ids):
    board = compare([ids.good, ids.paper, ids.best])
    assert ranking(board) == [[ids.best, ids.good], [ids.paper]]
    assert "cannot be compared" in leaderboard_text(board)


def test_two_runs_get_their_difference(ids):
    board = compare([ids.noise, ids.best])
    first, second = (entry.metrics["auc"] for entry in board.tables[0].entries)
    sentence = rf"minus {ids.noise[:8]}: \+{first - second:.3f} \(\+.* to .*\), p < 0.001"
    assert re.search(sentence, " ".join(leaderboard_text(board).split()))


def test_the_gate_sees_the_same_correction_as_the_table(ids):
    assert corrected_auc(queries.resolve_run(ids.best)) == compare().tables[0].corrected
    assert corrected_auc(queries.resolve_run(ids.noise)).low < 0.5


@pytest.mark.parametrize("form", ["table", "markdown", "latex", "html"])
def test_optimistic_and_demo_runs_are_marked_and_further_aucs_shown(ids, form):
    def shown(run_id):
        board = compare([run_id])
        return leaderboard_html(board) if form == "html" else leaderboard_text(board, form)

    flattering, honest = shown(ids.paper), shown(ids.best)
    assert all(word in flattering for word in ("Optimistic:", "Demo:", "0.777", "0.666"))
    assert not any(word in honest for word in ("Optimistic:", "Demo:", "fold AUC"))


FORMS = ["table", "markdown", "latex", "html"]
CAUTION = "Patients are unknown, so one may be in several folds."


def as_text(board, form):
    """What a reader sees, on one line."""
    if form == "html":
        return " ".join(
            re.sub(r"(?s)<head>.*</head>|<[^>]*>", " ", leaderboard_html(board)).split()
        )
    return " ".join(leaderboard_text(board, form).split())


@pytest.fixture
def scratch(ids, request):
    """Adds runs to an experiment that is gone after the test."""
    yield partial(add_run, request.node.name, ids.folder)
    open_store().delete_experiment(open_experiment(request.node.name))


def on_test_set(specificity):
    figures = {"auc": 0.611, "accuracy": 0.522, "specificity": specificity, "kappa": 0.044}
    ends = {"": 0, "_low": -0.1, "_high": 0.1}
    metrics = {f"test_{n}{e}": v + step for n, v in figures.items() for e, step in ends.items()}
    return metrics | {"test_images": 40}


@pytest.mark.parametrize("form", FORMS)
def test_each_figure_stands_under_its_own_set_with_its_interval(scratch, form):
    runs = [
        scratch(3, 0, metrics=on_test_set(0.333), **{"data.test_path": "/data/north"}),
        scratch(2, 1, metrics=on_test_set(0.444), **{"data.test_path": "/data/south"}),
        scratch(1, 2),
    ]
    board = compare(runs)
    headings = "Cross-validation, out of fold|Test set: (?:north|south), 40 images"
    _, inside, north, south = re.split(headings, as_text(board, form))
    for entry in board.tables[0].entries:
        for name in "auc", "accuracy", "sensitivity", "specificity", "kappa":
            low, high = (entry.metrics[f"{name}_{end}"] for end in ("low", "high"))
            assert re.search(f"{low:.3f}(-| to ){high:.3f}", inside)
    assert "0.333" not in inside
    assert re.search(r"test spec.*0\.333.*0\.233(-| to )0\.433", north)
    assert "-0.056 to 0.144" in north
    assert "0.444" in south
    assert not any(word in north for word in ("0.444", runs[1][:8], runs[2][:8]))
    records = json.loads(leaderboard_text(board, "json"))
    assert [r["test_set"] for r in records] == ["north, 40 images", "south, 40 images", None]
    assert records[0]["test_specificity_low"] == pytest.approx(0.233)


@pytest.mark.parametrize("form", FORMS)
def test_a_tie_is_said_before_any_run_is_named(ids, scratch, form):
    runs = [scratch(2, seed) for seed in range(3)]
    tie = as_text(compare(runs), form)
    assert tie.index("A tie: these data cannot separate any of the 3 runs") < min(
        tie.index(run[:8]) for run in runs
    )
    assert "best" not in tie.lower()
    assert f"Best: {ids.best[:8]}" in as_text(compare([ids.best, ids.noise]), form)


@pytest.mark.parametrize("form", [*FORMS, "json", "csv"])
def test_cautions_the_kappa_scale_and_the_experiment_are_named(scratch, request, form):
    old = scratch(4, 0)
    new = scratch(1, 1, {Tag.ASKED: "2027"}, facts={"cautions": [CAUTION]})
    text = as_text(compare([old, new]), form)
    assert CAUTION in text
    assert "Carvalho et al. 2020" in text
    assert request.node.originalname in text.replace("\\", "")
    assert CAUTION not in as_text(compare([old]), form)


def test_the_training_sets_cautions_do_not_caption_a_test_set(scratch):
    facts, keys = {"cautions": [CAUTION]}, {"data.split_column": "part"}
    run = scratch(2, 0, metrics=on_test_set(0.5), facts=facts, **keys)
    inside, test = re.findall(r"\\caption\{(.*)", leaderboard_text(compare([run]), "latex"))
    assert CAUTION in inside
    assert CAUTION not in test


def test_a_test_sets_heading_counts_the_images_without_an_answer(scratch):
    run = scratch(
        2, 0, metrics=on_test_set(0.5) | {"test_unscored": 7}, **{"data.split_column": "part"}
    )
    assert "split by part, 40 images, and 7 that got no answer" in as_text(compare([run]), "table")


def test_the_page_says_how_many_images_the_patients_cover(scratch):
    counts = {"patient_images": 30}
    metrics = counts | {"patient_accuracy": 0.9}
    page = as_text(
        compare([scratch(2, 0, metrics=metrics, facts=counts | {"patients": 9})]), "html"
    )
    assert "9 patients known, for 30 of 120 images" in page
    assert "By patient 30 images" in page


def test_the_corrected_interval_is_never_above_the_plain_one(scratch):
    runs = [scratch(separation, 0) for separation in (3.5, 0)]
    table = compare(runs).tables[0]
    plain = Estimate.of(table.entries[0].metrics, "auc")
    assert ComparedRuns(table.images, table.probabilities).corrected_auc(0).high > plain.high
    for corrected in table.corrected, corrected_auc(queries.resolve_run(runs[0])):
        assert all(np.less_equal(astuple(corrected), astuple(plain)))


def test_json_and_csv_hold_the_same_flat_records(ids):
    board = compare([ids.sweep, ids.paper])
    records = json.loads(leaderboard_text(board, "json"), parse_constant=pytest.fail)
    assert [record["optimistic"] for record in records] == [False, False, True]
    assert {"run_id", *AXES, "auc_low", "kappa_band", "corrected_auc"} <= set(records[0])
    keys = ["run_id", "descriptor", "auc", "demo"]
    sheet = from_csv(leaderboard_text(board, "csv"))
    pd.testing.assert_frame_equal(sheet[keys], pd.DataFrame(records)[keys])


def test_the_table_shows_what_sets_runs_apart(ids):
    assert compare().tables[0].varying == ["descriptor", "radius"]
    assert re.search(rf"{ids.best[:8]} \* +lbp +radius=2", leaderboard_text(compare()))


def test_a_wide_and_long_table_is_wrapped_and_cut(ids, monkeypatch):
    extras = {"mean_fold_auc": 0.7, "test_auc": 0.6}
    old = {Tag.COMPARABLE: "wide"}
    runs = [
        add_run("wide", ids.folder, 1, n, old, extras, descriptor="x" * 90 + str(n))
        for n in range(3)
    ]
    monkeypatch.setattr(text_module, "TERMINAL_ROWS", 2)
    text = leaderboard_text(compare(runs))
    open_store().delete_experiment(open_experiment("wide"))
    assert max(map(len, text.splitlines())) <= 100
    assert "and 1 more" in text


def test_odd_text_stays_text_in_markdown_and_latex(ids):
    assert r"my\_\<i\>\|50%\&" in leaderboard_text(compare(), "markdown")
    assert r"50\%\&" in leaderboard_text(compare(), "latex")


def test_the_page_is_whole_and_escaped_and_shows_eyes_only_on_request(ids):
    page = leaderboard_html(compare())
    wanted = ["<b>121</b>images found", "broken.png", "&lt;b&gt;.png", "glaucolab run seed=3"]
    assert all(part in page for part in wanted)
    assert not any(part in page for part in ("<b>.png", "my_<i>", "://", "<script", "image/jpeg"))
    # The other hard images have no file, which costs only their pictures.
    assert leaderboard_html(compare(), images=True).count("image/jpeg") == 1


def test_what_cannot_be_compared_is_named(ids):
    for arguments, message in [
        ([[ids.deleted]], "or it was deleted"),
        ([["' OR 1=1"]], "No run has an id"),
        ([[ids.failed]], "no finished run"),
        ([[], "mian"], 'no experiment "mian".*main'),
        ([[], "Default"], "has no finished runs"),
        ([[ids.best], "main"], "Give one"),
    ]:
        with pytest.raises(UserError, match=message):
            compare(*arguments)


def test_an_ambiguous_prefix_is_refused(ids):
    client, place = open_store(), open_experiment("bare")
    starts = [client.create_run(place).info.run_id[0] for _ in range(17)]
    with pytest.raises(UserError, match="Several runs"):
        queries.resolve_run(max(starts, key=starts.count))


def test_a_newer_format_is_refused_by_name(ids):
    run_id = add_run("newer", ids.folder, 1, 0, {Tag.FORMAT: 99})
    with pytest.raises(UserError, match=f"{run_id} is stored in format 99"):
        compare(experiment="newer")
    open_store().delete_run(run_id)


def test_lost_or_damaged_predictions_are_named(ids):
    run_id = add_run("damaged", ids.folder, 1, 0)
    folder = local_file_uri_to_path(queries.resolve_run(run_id).artifact_uri)
    path = Path(folder, Artifact.PREDICTIONS)
    path.write_text("image\na")
    with pytest.raises(UserError, match=f"{run_id[:8]} is damaged"):
        compare([run_id])
    path.unlink()
    with pytest.raises(UserError, match=f"{run_id[:8]} has lost its predictions"):
        compare([run_id])
    open_store().delete_run(run_id)


@pytest.mark.parametrize("tags", [{}, {Tag.COMPARABLE: "a"}])
def test_reading_sqlite_directly_finds_what_mlflow_finds(ids, monkeypatch, tags):
    direct = queries.configurations(open_experiment("main"), tags)
    monkeypatch.setattr(queries, "embedded_database", lambda: None)
    monkeypatch.setattr(queries, "_PAGE", 2)
    assert len(direct) >= 4
    assert direct == queries.configurations(open_experiment("main"), tags)


def test_artifacts_that_are_not_local_come_through_mlflow(ids):
    run = queries.resolve_run(ids.best)
    served = replace(run, artifact_uri=run.artifact_uri.removeprefix("file://"))
    assert read_text(served, Artifact.PREDICTIONS) == read_text(run, Artifact.PREDICTIONS)
