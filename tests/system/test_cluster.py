"""Launchers, and an MLflow server on PostgreSQL that also serves the artifacts."""

import json
import signal
import sys
import zlib
from collections import Counter
from contextlib import ExitStack

import pytest
from joblib import cpu_count

from benchmarks.sweep import requests_in
from glaucolab.data.demo import write_demo
from glaucolab.data.images import read_image
from glaucolab.imaging.framing import Framing
from glaucolab.tracking.schema import Kind, Tag

from .lab import PUPPET, STALLING, Lab, parents_of
from .processes import free_port
from .services import PASSWORD, Slurm, TrackingServer, flaky_proxy, postgres

SWEEP = "descriptor=lbp,glcm", "optimizer=tpe", "optimizer.trials=4"
ON_SLURM = "hydra/launcher=submitit_slurm"
START_UP = 70  # seconds of imports, on a very busy machine; MLflow alone retries for over 100


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with postgres() as database, Lab(tmp_path_factory.mktemp("server"), None) as lab:
        yield TrackingServer(lab, database)


@pytest.fixture(scope="module")
def slurm():
    with ExitStack() as stack:
        yield Slurm(stack)


@pytest.fixture
def remote(new_lab, server):
    new_lab.set(MLFLOW_TRACKING_URI=server.uri)
    return new_lab


@pytest.fixture
def cluster(remote, slurm):
    remote.set(SLURM_CONF=slurm.conf, MLFLOW_HTTP_REQUEST_TIMEOUT=120)
    return remote


@pytest.mark.parametrize("fault", ["lost", "refused", "slow"])
def test_a_lost_or_late_reply_makes_no_double_run(remote, server, fault):
    with flaky_proxy(server, fault) as (address, spoilt):
        remote.set(MLFLOW_TRACKING_URI=address, MLFLOW_HTTP_REQUEST_MAX_RETRIES=7)
        remote.set(MLFLOW_HTTP_REQUEST_TIMEOUT=15)
        remote.sweep(f"tracking.experiment={fault}").succeeds()
    assert "/api/2.0/mlflow/runs/create" in spoilt

    remote.set(MLFLOW_TRACKING_URI=server.uri)
    (run,) = remote.runs(experiment=fault)
    (model,) = remote.client.search_logged_models([run.info.experiment_id])
    assert run.info.status == "FINISHED"
    assert [output.model_id for output in run.outputs.model_outputs] == [model.model_id]


def test_one_more_run_makes_few_requests(remote, server):
    most = "optimizer=grid", f"data.test_path={write_demo(remote.folder / 'new', 12, 5)}"

    def asked(runs):
        before = requests_in(server.process.out)
        remote.sweep(*most, f"tracking.experiment=of{runs}", f"seed=range({runs})").succeeds()
        counted = requests_in(server.process.out) - before
        assert remote.statuses(experiment=f"of{runs}") == {"FINISHED": runs}
        return counted

    one_more = asked(3) - asked(2)
    assert one_more["files"] > 0
    assert 0 < one_more["others"] <= 15


def test_every_launcher_gives_the_same_predictions_under_one_parent(lab, cluster, server):
    lab.sweep(*SWEEP).succeeds()
    expected = lab.artifacts()
    assert len(set(expected.values())) == 2

    said = ""
    for launcher in "joblib", "submitit_slurm":
        cluster.set(GLAUCOLAB_CACHE=cluster.folder / launcher)  # Nothing is reused.
        choices = f"hydra/launcher={launcher}", f"tracking.experiment={launcher}"
        sweep = cluster.sweep(*SWEEP, *choices).succeeds()
        said += sweep.out + sweep.err
        assert cluster.artifacts(experiment=launcher) == expected
        (parent,) = cluster.runs(Kind.SWEEP, launcher)
        assert parent.info.status == "FINISHED"
        assert parents_of(cluster.runs(experiment=launcher)) == {parent.info.run_id}
    jobs = {owner(run)["slurm_job"] for run in cluster.runs(experiment="submitit_slurm")}
    assert len(jobs - {None}) == 2

    promotion = cluster.glaucolab("promote", "best", "--force").succeeds()
    scores = cluster.predict(cluster.images)
    assert scores["probability"].nunique() > 2
    assert set(scores["model"]) == {"models:/glaucoma/1"}
    assert not list(cluster.folder.rglob("mlruns"))

    assert PASSWORD not in said + promotion.out + promotion.err
    assert PASSWORD not in repr([*cluster.runs(experiment="joblib"), parent])
    files = [p for top in (server.artifacts, cluster.folder) for p in top.rglob("*") if p.is_file()]
    assert any(file.name == "MLmodel" for file in files)
    assert not [file for file in files if PASSWORD.encode() in file.read_bytes()]


@pytest.fixture(scope="module")
def many_images(tmp_path_factory):
    """Enough for two jobs."""
    return write_demo(tmp_path_factory.mktemp("many") / "eyes", count=210, size=72)


def tally(lab):
    """How often each of the lab's images was described, and by which jobs."""
    frames = (Framing(False, 64).frame(read_image(file)) for file in lab.images.rglob("*.jpg"))
    ours = {str(zlib.crc32(frame.rgb)) for frame in frames}
    lines = [line.split() for line in (lab.folder / "described").read_text().splitlines()]
    jobs = {job for frame, job in lines if frame in ours}
    return Counter(Counter(frame for frame, _ in lines if frame in ours).values()), jobs


@pytest.mark.parametrize("launcher", ["joblib", "submitit_slurm"])
def test_jobs_share_the_images_and_describe_each_once(request, many_images, launcher):
    lab = request.getfixturevalue("lab" if launcher == "joblib" else "cluster")
    lab.images, choice = many_images, f"hydra/launcher={launcher}"
    sweep = lab.sweep("descriptor=tallying", "seed=0,1", choice).succeeds()
    assert "Checking 210 images in 2 jobs." in sweep.err
    assert "Describing 210 images in 2 jobs." in sweep.err
    times, jobs = tally(lab)
    assert times == {1: 210}
    assert len(jobs) == 2 or launcher == "joblib"  # One of its workers may take both.
    assert not list((lab.folder / "cache/sweeps").glob("shares-*"))


def test_describing_goes_on_after_a_kill(lab, many_images):
    lab.images = many_images
    lab.set(OMP_NUM_THREADS=1)
    lab.stalled_sweep("descriptor=tallying").kill()
    lab.open_gate()
    lab.sweep("descriptor=tallying").succeeds()
    times, _ = tally(lab)
    assert times[1] + times[2] == 210
    assert times[2] < 16  # the batch that was under way
    assert lab.statuses() == {"FINISHED": 1, "KILLED": 1}


def test_joblib_workers_share_the_cores(lab):
    lab.sweep(PUPPET, "seed=0,1", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2").succeeds()
    assert set(lab.fits()) == {max(1, cpu_count() // 2)}


def test_a_requeued_job_goes_on_from_its_last_finished_fold(cluster, slurm):
    search = PUPPET, "optimizer=tpe", "optimizer.trials=5", "classifier.model.patience=25"
    choices = ON_SLURM, "hydra.launcher.cpus_per_task=1", "tracking.experiment=requeued"
    sweep = cluster.stalled_sweep(*search, *choices)
    (first,) = cluster.runs(experiment="requeued")
    job = owner(first)["slurm_job"]

    # From a login node, the queue tells whether a run on another node is alive.
    elsewhere = json.dumps(owner(first) | {"host": "node7"})
    assert not is_dead(cluster, elsewhere)

    slurm("scontrol", "requeue", job)
    sweep.until(lambda: slurm("squeue", "--noheader", "--format=%T") == "PENDING", interval=0.3)
    cluster.open_gate()
    sweep.succeeds()
    assert cluster.statuses(experiment="requeued") == {"KILLED": 1, "FINISHED": 1}
    assert (
        len(cluster.fits()) == 4 * (5 * 2 + 1) + 5
    )  # Only the unfinished fold's five are repeated.

    slurm.empty()
    assert is_dead(cluster, elsewhere)


@pytest.mark.parametrize("scheme", ["http", "postgresql+psycopg2"])
def test_a_store_that_is_down_is_named_without_its_password(new_lab, scheme):
    new_lab.set(MLFLOW_TRACKING_URI=f"{scheme}://someone:{PASSWORD}@127.0.0.1:{free_port()}")
    sweep = new_lab.sweep().fails_clearly("refused", START_UP)
    assert PASSWORD not in sweep.out + sweep.err


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(signal.SIGSTOP, "timed out"), (signal.SIGKILL, "refused|reset|closed")],
    ids=["hangs", "dies"],
)
def test_a_server_that_fails_mid_sweep_costs_no_finished_run(remote, server, fault, cause):
    overrides = *STALLING, f"tracking.experiment={fault.name}"
    sweep = remote.stalled_sweep(*overrides)
    server.process.send(fault)
    try:
        remote.open_gate()
        sweep.fails_clearly(cause)
    finally:
        server.process.send(signal.SIGCONT) if fault == signal.SIGSTOP else server.start()
    assert PASSWORD not in sweep.out + sweep.err

    remote.set(MLFLOW_HTTP_REQUEST_TIMEOUT=120)
    assert "Skipping 1 of 2" in remote.sweep(*overrides).succeeds().err
    assert remote.statuses(experiment=fault.name) == {"FINISHED": 2, "KILLED": 1}


def owner(run):
    return json.loads(run.data.tags[Tag.OWNER])


def is_dead(lab, owner):
    code = (
        "import sys; from glaucolab.tracking.runs import owner; print(owner.is_dead(sys.argv[1]))"
    )
    return lab.start(sys.executable, "-c", code, owner).succeeds().out == "True\n"
