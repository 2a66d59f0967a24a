"""The ready model: its start, its pace and its server. `scale.py` gives it ten times the images."""

import base64
import json
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2

from benchmarks.timing import GLAUCOLAB, Timed, Workplace, free_port, heading, row, timed
from glaucolab._core.parallel import one_thread_each, parallel_map
from glaucolab.data.images.files import find_images

READY = "--model", "builtin"
STARTS = 5  # of which the quickest counts
CLIENTS = 8


def report(scratch: Path, photographs: Path) -> None:
    place, files = Workplace(scratch / "ready"), find_images(photographs)
    commands = (*GLAUCOLAB, "predict", files[0], *READY), (sys.executable, "-c", "import mlflow")
    starts = [[place.time(*command) for command in commands] for _ in range(STARTS)]
    one, importing = (min(each, key=lambda t: t.seconds) for each in zip(*starts, strict=True))
    heading(f"The ready model, on {len(files)} photographs", "glaucolab", "floor")
    row("predict on one; importing MLflow", one, importing)

    with one_thread_each():
        decoding = timed(lambda: parallel_map(lambda file: cv2.imread(file).shape, files))
    whole = place.glaucolab("predict", photographs, *READY)
    predicting = Timed(whole.seconds - one.seconds, whole.megabytes)
    row("predict, start-up aside; OpenCV's decoding", predicting, decoding)

    heading("The server's share of predict's rate", "predict", "serve")
    serving = _served(place, files)
    work, share = f"One image a request, {CLIENTS} clients", predicting.seconds / serving.seconds
    print(f"{work:<48}{predicting!s:>20}{serving!s:>20}{share:>9.0%}", flush=True)


def _served(place: Workplace, files: list[Path]) -> Timed:
    """The clients share the server's cores, so their requests are made beforehand."""
    port = free_port()
    url, headers = f"http://127.0.0.1:{port}/invocations", {"Content-Type": "application/json"}
    bodies = [json.dumps({"inputs": [base64.b64encode(f.read_bytes()).decode()]}) for f in files]
    requests = [urllib.request.Request(url, body.encode(), headers) for body in bodies]

    def ask(some: list[urllib.request.Request]) -> None:
        with ThreadPoolExecutor(CLIENTS) as clients:
            list(clients.map(lambda request: urllib.request.urlopen(request).read(), some))

    with place.serving(*GLAUCOLAB, "serve", *READY, "--port", port, port=port):
        ask(requests[:CLIENTS])
        return timed(lambda: ask(requests))
