"""A sweep's runs are recorded in a thread, one after another, while the next ones compute."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from glaucolab._core.errors import describe_error
from glaucolab._core.parallel import become_worker, one_thread_each
from glaucolab.tracking.location import StoreError

MOST_WAITING = 4
LARGEST_WAITING = 100e6  # bytes of features, which a run holds, and its model may hold again
# Seconds for which a thread keeps the GIL. At Python's own 0.005, the folds would spend their time
# waiting for the recording between one short kernel and the next.
TURN = 0.0003


class Backlog:
    """The runs that have been computed and are not yet in the store. They are RUNNING till then."""

    def __init__(self, thread: ThreadPoolExecutor) -> None:
        self.errors: dict[str, str] = {}  # of the runs that could not be recorded, by id
        self._thread = thread
        self._recordings: list[Future[None]] = []
        self._store_error: StoreError | None = None

    def add(self, run_id: str, open_run: ExitStack, write: Callable[[], None]) -> None:
        """Write a run and close it, once those before it are done."""
        self._recordings.append(self._thread.submit(self._record, run_id, open_run, write))

    def make_room(self) -> None:
        """Wait until another run may start."""
        if len(self._recordings) > MOST_WAITING:
            self._recordings.pop(0).result()
        self.require_store()

    def require_store(self) -> None:
        """Raises the `StoreError` that a recording has met."""
        if self._store_error:
            raise self._store_error

    def _record(self, run_id: str, open_run: ExitStack, write: Callable[[], None]) -> None:
        try:
            with open_run:
                self.require_store()  # Or each run would wait for a dead server in its turn.
                write()
        except StoreError as error:
            self._store_error = error
        except BaseException as error:
            self.errors[run_id] = describe_error(error)


@contextmanager
def recording_behind() -> Iterator[Backlog]:
    """However the block ends, Ctrl-C included, what has been computed is recorded first."""
    with ExitStack() as stack:
        stack.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(TURN)
        stack.enter_context(one_thread_each())
        backlog = Backlog(stack.enter_context(ThreadPoolExecutor(1, "recording", become_worker)))
        yield backlog
    backlog.require_store()
