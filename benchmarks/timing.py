"""Whole processes, timed as users meet them."""

import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

GLAUCOLAB = (sys.executable, "-m", "glaucolab")


@dataclass(frozen=True)
class Timed:
    seconds: float
    megabytes: float = 0  # the peak, summed over the process and its children
    output: str = ""

    def __str__(self) -> str:
        time = f"{self.seconds:.2f} s" if self.seconds >= 0.1 else f"{1000 * self.seconds:.3g} ms"
        return f"{time}, {self.megabytes:.0f} MB" if self.megabytes else time


class Workplace:
    """A folder with a store and a cache of its own, both empty at first."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        self.folder = folder
        self.environment = os.environ | {
            "GLAUCOLAB_CACHE": str(folder / "cache"),
            "MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlruns/mlflow.db",
            "MLFLOW_DISABLE_TELEMETRY": "true",
            "MLFLOW_MODEL_CATALOG_URI": "",
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        }
        self._log = folder / "server.log"
        self._log.touch()

    def glaucolab(self, *arguments: object) -> Timed:
        return self.time(*GLAUCOLAB, *arguments)

    def time(self, *command: object) -> Timed:
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            started, peak = time.perf_counter(), 0
            process = self.start(*command, stdout=output, stderr=errors)
            while process.poll() is None:
                with suppress(psutil.Error, subprocess.TimeoutExpired):
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(member.memory_info().rss for member in family))
                    process.wait(0.1)
            seconds = time.perf_counter() - started
            output.seek(0), errors.seek(0)
            if process.returncode:
                raise SystemExit(f"{command} failed:\n{errors.read()}")
            return Timed(seconds, peak / 1e6, output.read())

    @contextmanager
    def serving(self, *command: object, port: int) -> Iterator[Timed]:
        """Runs a server for the length of the block. Gives the time that it took to answer."""
        started = time.perf_counter()
        with self._log.open("w") as log, self.start(*command, stdout=log, stderr=log) as server:
            try:
                while not _answers(port):
                    if server.poll() is not None:
                        raise SystemExit(f"{command} failed:\n{self.server_log()}")
                    time.sleep(0.05)
                yield Timed(time.perf_counter() - started)
            finally:
                with suppress(psutil.NoSuchProcess):
                    for member in [*server.children(recursive=True), server]:
                        member.terminate()

    def server_log(self) -> str:
        return self._log.read_text()

    def start(self, *command: object, **streams: object) -> psutil.Popen:
        return psutil.Popen(
            list(map(str, command)), cwd=self.folder, env=self.environment, **streams
        )


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _answers(port: int) -> bool:
    with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health"):
        return True
    return False


def timed(work: Callable[[], object]) -> Timed:
    started = time.perf_counter()
    work()
    return Timed(time.perf_counter() - started)


def heading(title: str, first: str, second: str) -> None:
    print(f"\n{title:<48}{first:>20}{second:>20}{'ratio':>9}\n{'-' * 97}", flush=True)


def row(work: str, first: Timed, second: Timed) -> None:
    """The ratio is the first over the second."""
    print(
        f"{work:<48}{first!s:>20}{second!s:>20}{first.seconds / second.seconds:>8.1f}x", flush=True
    )
