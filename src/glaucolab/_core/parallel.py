"""Threads over the cores that this process may use, at one level at a time."""

import io
import logging
import math
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar

import cv2
from joblib import cpu_count
from joblib.externals.loky import get_reusable_executor
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")

LOG_INTERVAL = 60  # seconds between lines of progress, where no bar can be drawn

log = logging.getLogger(__name__)
_thread = threading.local()


def cores() -> int:
    """The cores that the machine, the container, Slurm and a parent joblib pool leave to us."""
    limits = (os.environ.get(name, "") for name in ("SLURM_CPUS_PER_TASK", "OMP_NUM_THREADS"))
    return max(1, min([cpu_count(), *(int(limit) for limit in limits if limit.isdigit())]))


def parallel_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    progress: str | None = None,
    most_at_once: int | None = None,
) -> list[Result]:
    """Apply `function` to every item, in order. A call from inside another runs serially.

    `progress` labels a `progress_bar`. `most_at_once` is for work that takes much memory.
    """
    return list(parallel_results(function, items, progress, most_at_once))


def parallel_results(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    progress: str | None = None,
    most_at_once: int | None = None,
) -> Iterator[Result]:
    """Those of `parallel_map` as they come, so that they need not all be held."""
    if getattr(_thread, "is_worker", False) or len(items) < 2:
        yield from map(function, items)
        return
    threads = min(cores(), len(items), most_at_once or len(items))
    pool = ThreadPool(threads, become_worker)
    with _keeping_warning_filters(), pool:
        results = pool.imap(function, items)
        yield from progress_bar(progress, len(items), results) if progress else results


def become_worker() -> None:
    """For a thread that runs beside others, and so starts none of its own."""
    _thread.is_worker = True


@contextmanager
def _keeping_warning_filters() -> Iterator[None]:
    """scikit-learn's forests empty and refill the process's filters for each tree. In threads they
    leave them in disorder, and take an empty list for a misuse of `delayed`, of which they warn.
    """
    show = warnings.showwarning

    def show_others(message: Warning | str, *details: Any, **more: Any) -> None:
        if not str(message).startswith("`sklearn.utils.parallel.delayed`"):
            show(message, *details, **more)

    with warnings.catch_warnings():
        warnings.showwarning = show_others
        yield


def batches(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def progress_bar(label: str, total: int, items: Iterable[object] | None = None) -> tqdm:
    """How far some work has come, and the time left.

    A terminal or a notebook gets a bar, once the work has taken a second. Anywhere else, as in a
    cluster's log, there is a line each minute.
    """
    # Without `miniters`, a quick start on what is cached would silence it for the rest.
    bar = partial(tqdm, items, label, total, leave=False, miniters=1)
    if getattr(_thread, "is_worker", False):
        return bar(disable=True)
    if type(sys.stderr).__module__.startswith("ipykernel.") or (sys.stderr and sys.stderr.isatty()):
        return bar(delay=1)
    line = "{desc}: {n:,} of {total:,}, {remaining} left"
    timing = {"delay": LOG_INTERVAL, "mininterval": LOG_INTERVAL, "maxinterval": math.inf}
    return bar(file=_Log(), bar_format=line, position=0, smoothing=1, **timing)


class _Log(io.TextIOBase):
    """Takes what tqdm would draw."""

    def write(self, text: str) -> int:
        if line := text.strip():
            log.info("%s", line)
        return len(text)


@contextmanager
def new_workers() -> Iterator[None]:
    """joblib keeps its processes between calls, with the store and the data that they first saw."""
    get_reusable_executor(reuse=True).shutdown()
    yield
    get_reusable_executor(reuse=True).shutdown()


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Keep BLAS, OpenMP and OpenCV from starting threads of their own inside ours."""
    opencv_threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with _thread_pools(len(sys.modules)).limit(limits=1):
            yield
    finally:
        cv2.setNumThreads(opencv_threads)


@lru_cache(maxsize=1)
def _thread_pools(imported_modules: int) -> ThreadpoolController:
    """Finding the pools is slow, and only an import can add one."""
    return ThreadpoolController()
