"""The first look at a folder's images, begun on spare cores while a command loads its libraries.

Importing takes seconds and holds the GIL, so this is a process of its own. It only fills the cache:
the command finds there what has been done, does the rest, and reports any fault itself.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_running: list[subprocess.Popen[bytes]] = []


@contextmanager
def head_start(folder: str) -> Iterator[None]:
    """Inspect the images in a folder, until the block ends or `end_head_start` is called."""
    command = sys.executable, "-P", "-m", __name__, folder
    _running.append(subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL))
    try:
        yield
    finally:
        end_head_start()


def end_head_start() -> None:
    """For when the command needs the cores itself."""
    while _running:
        with _running.pop() as process:
            process.kill()


def _inspect(folder: Path) -> None:
    from glaucolab._core.parallel import cores, one_thread_each, parallel_map
    from glaucolab.data.images.files import find_images
    from glaucolab.data.inspection import Inspector

    def inspect(file: Path) -> None:
        with suppress(Exception):
            inspector.inspect(file, None)

    if spare := cores() - 1:
        inspector = Inspector()
        with one_thread_each():
            parallel_map(inspect, find_images(folder), most_at_once=spare)


def _end_with_the_command() -> None:
    os.read(sys.stdin.fileno(), 1)  # The pipe closes even if the command is killed.
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_the_command, daemon=True).start()
    _inspect(Path(sys.argv[1]).expanduser())
