"""The benchmark sweep beside its baseline, and what one more run costs."""

import json
import re
import sys
from collections import Counter
from pathlib import Path
from statistics import mean

from benchmarks.timing import Timed, Workplace, free_port, heading, row

HERE = Path(__file__).parent
EXTRA_RUNS = 20
TRIVIAL = "descriptor=glcm", "channel=red", "classifier=logistic", "optimizer=none"


def report(scratch: Path, data: Path) -> None:
    sweep = "run", "experiment=benchmark", f"data.path={data}"
    stock = "--config-dir", HERE / "conf"
    # Kernels are compiled once per machine, which is no part of a sweep.
    Workplace(scratch / "warm-up").glaucolab(*sweep[:2], "channel=red", "optimizer=none")

    heading("The benchmark sweep, whole process", "baseline", "glaucolab")
    theirs, ours, alike = (Workplace(scratch / name) for name in ("baseline", "ours", "alike"))
    baseline = theirs.time(sys.executable, HERE / "baseline.py", data, "store")
    row("Empty store and cache", baseline, ours.glaucolab(*sweep))
    row("The same sweep again", baseline, ours.glaucolab(*sweep))
    same_settings = alike.glaucolab(*sweep, "classifier=stock_xgboost,stock_svm", *stock)
    row("Empty, with the baseline's classifier settings", baseline, same_settings)
    accuracy = json.loads(baseline.output.splitlines()[-1])["mean_accuracy"]
    print(
        f"Mean accuracy: baseline {accuracy:.1%},"
        f" glaucolab {_accuracy(ours):.1%}, with the baseline's settings {_accuracy(alike):.1%}"
    )

    print(f"One more run in a sweep: {_one_more_run(ours, sweep)[0]}")
    port = free_port()
    server = "server", "--port", port, "--workers", 1, "--backend-store-uri", "sqlite:///server.db"
    with ours.serving(sys.executable, "-m", "mlflow", *server, port=port):
        ours.environment["MLFLOW_TRACKING_URI"] = f"http://127.0.0.1:{port}"
        took, asked = _one_more_run(ours, sweep)
    files, others = (asked[kind] / EXTRA_RUNS for kind in ("files", "others"))
    print(f"The same on a server: {took}, with {files:g} files and {others:g} other requests")


def requests_in(server_log: str) -> Counter[str]:
    """How many requests in an MLflow server's log carried `files`, and how many were `others`."""
    paths = re.findall(r'"[A-Z]+ (/\S*) HTTP', server_log)
    return Counter("files" if "/mlflow-artifacts/artifacts/" in p else "others" for p in paths)


def _one_more_run(place: Workplace, sweep: tuple[str, ...]) -> tuple[Timed, Counter[str]]:
    """The time of one, and the requests of all `EXTRA_RUNS`. The first sweep only warms up."""
    seconds, asked = [], []
    for values in ("1,2", "3,4", f"range(5,{7 + EXTRA_RUNS})"):
        before = requests_in(place.server_log())
        seconds.append(place.glaucolab(*sweep, *TRIVIAL, f"classifier.model.C={values}").seconds)
        asked.append(requests_in(place.server_log()) - before)
    return Timed((seconds[2] - seconds[1]) / EXTRA_RUNS), asked[2] - asked[1]


def _accuracy(place: Workplace) -> float:
    return mean(
        run["accuracy"] for run in json.loads(place.glaucolab("compare", "--format", "json").output)
    )
