import logging
import re
import threading
import warnings

import pytest
from sklearn.utils.parallel import delayed
from threadpoolctl import threadpool_info

from glaucolab._core import parallel
from glaucolab._core.parallel import cores, one_thread_each, parallel_map


@pytest.mark.parametrize("limit", ["SLURM_CPUS_PER_TASK", "OMP_NUM_THREADS"])
def test_cores_respects_a_limit(monkeypatch, limit):
    monkeypatch.setenv(limit, "1")
    assert cores() == 1


def test_order_is_kept_and_inner_calls_stay_on_their_thread():
    def outer(number):
        inner = parallel_map(lambda _: threading.get_ident(), range(4))
        return number, set(inner) == {threading.get_ident()}

    assert parallel_map(outer, range(5)) == [(number, True) for number in range(5)]


def test_heavy_work_takes_turns():
    assert len(set(parallel_map(lambda _: threading.get_ident(), range(50), most_at_once=1))) == 1


def test_a_log_is_told_the_time_left_of_long_work_only(caplog, monkeypatch, capsys):
    caplog.set_level(logging.INFO, "glaucolab")
    parallel_map(abs, range(3), "Counting")
    assert not caplog.messages
    monkeypatch.setattr(parallel, "LOG_INTERVAL", 1e-9)
    parallel_map(abs, range(3), "Counting")
    assert re.fullmatch(r"Counting: 2 of 3, \d\d:\d\d left", caplog.messages[1])
    assert not capsys.readouterr().err


def test_libraries_get_one_thread_each():
    with one_thread_each():
        assert {pool["num_threads"] for pool in threadpool_info()} == {1}


def test_threads_that_empty_the_warning_filters_leave_no_trace():
    def meddle(_):
        warnings.resetwarnings()
        delayed(abs)(1)[0](1)
        warnings.warn("Another", stacklevel=1)

    with warnings.catch_warnings(record=True) as shown:
        before = list(warnings.filters)
        parallel_map(meddle, range(2))
        assert warnings.filters == before
    assert {str(warning.message) for warning in shown} == {"Another"}
