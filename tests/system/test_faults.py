"""Whatever happens to a process, the store tells the truth and finished work is kept."""

import random
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from glaucolab.tracking.schema import Artifact, Kind

from .lab import PUPPET, STALLING, Lab, parents_of
from .processes import outliving, program, unavailable


@pytest.fixture
def control(tmp_path_factory, images, empty_store):
    """Where the same work is done undisturbed."""
    with Lab(tmp_path_factory.mktemp("control"), images, empty_store) as lab:
        yield lab


def test_a_change_of_directory_keeps_one_store_and_relative_paths(lab):
    (lab.folder / "eyes").symlink_to(lab.images)
    lab.images = "eyes"
    lab.sweep("hydra.job.chdir=true", "channel=red,green").succeeds()
    assert list(lab.folder.rglob("*.db")) == [lab.database]
    assert lab.statuses() == {"FINISHED": 2}


def test_eight_processes_follow_one_that_was_killed_creating_the_store(new_lab):
    draft = new_lab.database.with_suffix(".draft")
    first = new_lab.sweep()
    first.until(lambda: draft.exists() and draft.stat().st_size > 50_000, interval=0.005)
    first.kill()
    assert not new_lab.database.exists()

    for process in [new_lab.sweep(f"seed={seed}") for seed in range(8)]:
        process.succeeds()
    assert sorted(e.name for e in new_lab.client.search_experiments()) == ["Default", "glaucolab"]
    assert new_lab.statuses() == {"FINISHED": 8}


def test_two_sweeps_at_once_keep_to_their_own_parents(lab):
    slow = lab.stalled_sweep(*STALLING)
    lab.sweep("classifier=logistic,svm").succeeds()
    assert lab.statuses() == {"FINISHED": 3, "RUNNING": 1}
    lab.open_gate()
    slow.succeeds()

    puppets = [run for run in lab.runs() if run.data.params["classifier"] == "puppet"]
    others = [run for run in lab.runs() if run.data.params["classifier"] != "puppet"]
    assert len(parents_of(puppets)) == len(parents_of(others)) == 1
    assert parents_of(puppets) != parents_of(others)
    assert lab.statuses(Kind.SWEEP) == {"FINISHED": 2}


def test_a_job_that_raises_fails_alone(lab):
    sweep = lab.sweep(PUPPET, "classifier.model.fails=true,false").wait()
    assert sweep.status == 1
    assert "1 of 2 runs failed" in sweep.err
    assert "the puppet fell over" in sweep.err
    assert "Traceback" not in sweep.err
    assert lab.statuses() == {"FAILED": 1, "FINISHED": 1}
    assert lab.statuses(Kind.SWEEP) == {"FAILED": 1}


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_ends_a_sweep_calmly_without_waiting_for_its_jobs(lab, workers):
    launcher = ["hydra/launcher=joblib", f"hydra.launcher.n_jobs={workers}"] if workers > 1 else []
    overrides = PUPPET, "classifier.model.patience=0", "seed=0,1", *launcher
    sweep = lab.stalled_sweep(*overrides, workers=workers)
    family = sweep.family()
    sweep.send(signal.SIGINT).wait()  # The gate stays shut.
    assert sweep.status == 130
    assert "Interrupted." in sweep.err
    assert "Traceback" not in sweep.err
    assert lab.statuses(Kind.SWEEP) == {"KILLED": 1}
    assert "FINISHED" not in lab.statuses()
    if workers == 1:  # joblib may kill a worker before it has closed its run.
        assert lab.statuses() == {"KILLED": 1}
    assert not outliving(family)


def test_a_killed_search_goes_on_from_its_last_finished_fold(lab, control):
    # Three folds and the final model each search 5 trials x 2 inner folds, and are then fitted.
    search = PUPPET, "optimizer=tpe", "optimizer.trials=5", "classifier.model.patience=25"
    control.sweep(*search).succeeds()
    lab.set(OMP_NUM_THREADS=1)  # One fold at a time, so that fit 25 is in the third.
    lab.stalled_sweep(*search).kill()
    assert lab.statuses() == {"RUNNING": 1}

    lab.open_gate()
    (lab.folder / "fits").unlink()
    lab.sweep(*search).succeeds()
    assert len(lab.fits()) == len(control.fits()) - 20
    assert lab.statuses() == {"KILLED": 1, "FINISHED": 1}
    for name in Artifact.PREDICTIONS, Artifact.TRIALS:
        assert lab.artifacts(name) == control.artifacts(name)


def test_a_sweep_killed_ten_times_ends_as_if_undisturbed(lab, control):
    axes = "descriptor=lbp,glcm channel=red,green classifier=logistic,svm optimizer=none,grid"
    control.sweep(*axes.split()).succeeds()
    seconds_a_run = sorted(r.info.end_time - r.info.start_time for r in control.runs())[8] / 1000

    def count(status="%"):
        with closing(sqlite3.connect(lab.database, timeout=60)) as connection:
            query = "SELECT count(*) FROM runs WHERE status LIKE ? AND name NOT LIKE 'sweep%'"
            return connection.execute(query, [status]).fetchone()[0]

    def kill_during(run, share):
        opened, sweep = count(), lab.sweep(*axes.split())
        sweep.until(lambda: count() > opened and count("FINISHED") >= run, interval=0.02)
        moment, opened = time.monotonic() + share * seconds_a_run, count()
        sweep.until(lambda: time.monotonic() > moment or count() > opened, interval=0.02)
        sweep.kill()

    chance = random.Random(0)
    for run in sorted(chance.sample(range(14), 10)):
        if count("FINISHED") < 16:  # On a busy machine, a kill may come late.
            kill_during(run, chance.random())
    last = lab.sweep(*axes.split()).succeeds()

    assert "Skipping" in last.err
    assert lab.statuses().keys() == {"FINISHED", "KILLED"}
    assert lab.statuses()["FINISHED"] == 16
    assert lab.statuses(Kind.SWEEP) == {"FINISHED": 1}
    assert lab.artifacts() == control.artifacts()


@pytest.fixture
def small_disk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("disk")
    if subprocess.run(
        [program("mount"), "-t", "tmpfs", "-o", "size=16m", "none", folder]
    ).returncode:
        unavailable("a tmpfs cannot be mounted")
    yield folder
    subprocess.run([program("umount"), "--lazy", folder], check=True)


def test_a_full_disk_is_named_and_costs_no_finished_run(small_disk, images, empty_store):
    with Lab(small_disk, images, empty_store) as lab:
        sweep = lab.stalled_sweep(*STALLING)
        ballast = small_disk / "ballast"
        with pytest.raises(OSError, match="No space"):
            ballast.write_bytes(bytes(16 * 2**20))
        lab.open_gate()
        sweep.fails_clearly("full|No space left")

        ballast.unlink()
        assert "Skipping 1 of 2" in lab.sweep(*STALLING).succeeds().err
        assert lab.statuses() == {"FINISHED": 2, "KILLED": 1}
