"""Starting, watching and ending real processes."""

import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import requests

PATIENCE = 600  # seconds: only a broken test waits this long
ERROR_WITHIN = 15
SLACK = 4  # for the work between a fault and the next use of the store


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name, *more_folders):
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, more_folders)])
    return shutil.which(name, path=path) or unavailable(f"{name} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def answers(url):
    with suppress(requests.RequestException):
        return requests.get(url, timeout=PATIENCE).ok


def outliving(processes):
    """Those that are still at work after a while. Nobody may be there to reap the others."""

    def is_at_work(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + 60
    while (left := list(filter(is_at_work, processes))) and time.monotonic() < deadline:
        time.sleep(0.1)
    for process in left:
        process.kill()
    return left


class Process:
    """As a context manager, it ends the process and all that it has started."""

    def __init__(self, command, **options):
        self._folder = tempfile.TemporaryDirectory()
        self._out, self._err = Path(self._folder.name, "out"), Path(self._folder.name, "err")
        with self._out.open("w") as out, self._err.open("w") as err:
            self._popen = subprocess.Popen(
                list(map(str, command)), stdin=subprocess.DEVNULL, stdout=out, stderr=err, **options
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._folder.cleanup()

    @property
    def out(self):
        return self._out.read_text()

    @property
    def err(self):
        return self._err.read_text()

    @property
    def status(self):
        return self._popen.poll()

    def family(self):
        if self.status is not None:
            return []
        head = psutil.Process(self._popen.pid)
        return [head, *head.children(recursive=True)]

    def send(self, number):
        """To the whole family, as a terminal does."""
        for member in self.family():
            with suppress(psutil.NoSuchProcess):
                member.send_signal(number)
        return self

    def kill(self):
        return self.send(signal.SIGKILL).wait()

    def wait(self):
        self._popen.wait(PATIENCE)
        return self

    def succeeds(self):
        assert self.wait().status == 0, self.out + self.err
        return self

    def fails_clearly(self, cause, start_up=0):
        """Call it at the moment of the fault."""
        started = time.monotonic()
        self.until(lambda: "Error:" in self.err)
        seconds = time.monotonic() - started
        assert seconds < ERROR_WITHIN + start_up + SLACK, f"{seconds:.0f} s:\n{self.err}"
        assert self.wait().status == 1, self.err
        assert re.search(f"^Error: The store at .*({cause})", self.err, re.MULTILINE), self.err
        assert "Traceback" not in self.err
        return self

    def until(self, condition, interval=0.05):
        """Poll while the process works, and return what the condition found."""
        deadline = time.monotonic() + PATIENCE
        while True:
            has_ended = self.status is not None
            if found := condition():
                return found
            assert not has_ended, f"It ended too early:\n{self.out}{self.err}"
            assert time.monotonic() < deadline, f"It never happened:\n{self.out}{self.err}"
            time.sleep(interval)
