"""A run is recorded while the next one computes, and the store stays truthful."""

import threading

import click
import pytest

from glaucolab._core.errors import UserError
from glaucolab.tracking.location import StoreError
from glaucolab.workflows.training import backlog, recording
from glaucolab.workflows.training.planning import PlannedRun

PATIENCE = 60  # seconds; only a failing test waits


@pytest.fixture
def hold(monkeypatch):
    """Keeps the first run's model from the store until the second run computes, and then calls
    `in_recording` there and `in_computing` in the second run."""

    def hold(in_recording=lambda: None, in_computing=lambda: None):
        computed, recorded, go_on = [], [], threading.Event()
        validate, log_model = PlannedRun.validate, recording._log_model

        def computing(planned):
            computed.append(planned)
            if len(computed) == 2:
                try:
                    in_computing()
                finally:
                    go_on.set()
            return validate(planned)

        def held(record, *rest):
            recorded.append(record)
            if len(recorded) == 1:
                assert go_on.wait(PATIENCE)
                in_recording()
            log_model(record, *rest)

        monkeypatch.setattr(PlannedRun, "validate", computing)
        monkeypatch.setattr(recording, "_log_model", held)
        return computed, recorded

    return hold


def raising(error):
    def fail():
        raise error

    return fail


def states(lab):
    """Each run's status, and whether it has a score."""
    return [(run.info.status, "auc" in run.data.metrics) for run in lab.runs()]


def test_a_run_has_no_score_until_all_of_it_is_stored(lab, hold):
    meanwhile = []
    hold(in_computing=lambda: meanwhile.extend(states(lab)))
    lab.run("descriptor=glcm", "seed=0,1")
    assert meanwhile == [("RUNNING", False)] * 2
    assert states(lab) == [("FINISHED", True)] * 2


def test_a_run_with_large_features_is_stored_before_the_next_takes_memory(lab, monkeypatch):
    monkeypatch.setattr(recording, "LARGEST_WAITING", 100)
    threads, write = [], recording._write
    monkeypatch.setattr(
        recording, "_write", lambda *run: threads.append(threading.get_ident()) or write(*run)
    )
    lab.run("descriptor=glcm", "seed=0,1")
    assert threads == [threading.get_ident()] * 2
    assert states(lab) == [("FINISHED", True)] * 2


def test_a_run_that_cannot_be_recorded_fails_alone(lab, hold):
    hold(in_recording=raising(RuntimeError("it cannot be saved")))
    with pytest.raises(UserError, match=r"1 of 2 runs failed.\n.*seed=0: .*it cannot be saved"):
        lab.run("descriptor=glcm", "seed=0,1")
    assert states(lab) == [("FAILED", False), ("FINISHED", True)]
    assert lab.runs("sweep")[0].info.status == "FAILED"


def test_ctrl_c_keeps_what_has_been_computed(lab, hold):
    hold(in_computing=raising(KeyboardInterrupt()))
    with pytest.raises(click.Abort):
        lab.run("descriptor=glcm", "seed=0,1")
    assert states(lab) == [("FINISHED", True), ("KILLED", False)]
    assert lab.runs("sweep")[0].info.status == "KILLED"


@pytest.mark.parametrize("runs", [2, 4])
def test_a_store_that_fails_is_asked_no_more_and_stops_the_sweep(lab, hold, monkeypatch, runs):
    monkeypatch.setattr(backlog, "MOST_WAITING", 1)
    computed, recorded = hold(in_recording=raising(StoreError("The store failed.")))
    with pytest.raises(StoreError, match="The store failed"):
        lab.run("descriptor=glcm", f"seed=range({runs})")
    assert (len(computed), len(recorded)) == (2, 1)
    assert states(lab) == [("RUNNING", False)] * 2  # The next sweep closes them.
