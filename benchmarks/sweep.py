"""The benchmark sweep beside its baseline, and what one more run costs."""

import json
import sys
from pathlib import Path
from statistics import mean

from benchmarks.timing import Timed, Workplace, heading, row

HERE = Path(__file__).parent
EXTRA_RUNS = 20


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

    trivial = *sweep, "descriptor=glcm", "channel=red", "classifier=logistic", "optimizer=none"
    few = ours.glaucolab(*trivial, "classifier.model.C=range(1,3)")
    many = ours.glaucolab(*trivial, f"classifier.model.C=range(3,{5 + EXTRA_RUNS})")
    print(f"One more run in a sweep: {Timed((many.seconds - few.seconds) / EXTRA_RUNS)}")


def _accuracy(place: Workplace) -> float:
    return mean(
        run["accuracy"] for run in json.loads(place.glaucolab("compare", "--format", "json").output)
    )
