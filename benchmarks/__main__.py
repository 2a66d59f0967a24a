"""python -m benchmarks [--data FOLDER] [--photographs FOLDER] [PART...]"""

import argparse
import tempfile
import warnings
from pathlib import Path

from benchmarks import commands, kernels, options, ready, review, scale, sweep
from benchmarks.timing import Timed, heading, row
from glaucolab.data.demo import write_demo

PARTS = ("kernels", "sweep", "options", "commands", "ready", "review", "scale")

parser = argparse.ArgumentParser(description="Run nothing else on the machine meanwhile.")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all if none")
parser.add_argument("--data", type=Path, help="ACRIMA, for the sweep; else generated images")
parser.add_argument("--photographs", type=Path, help="HYGD, for ready and review; else generated")
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"there is no part {unknown.pop()}; the parts are {', '.join(PARTS)}")

warnings.simplefilter("ignore")
for part in arguments.parts or PARTS:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if part == "kernels":
            heading("Kernels, on one core", "stock", "glaucolab")
            for work, stock, ours in kernels.measure():
                row(work, Timed(stock), Timed(ours))
        elif part == "sweep":
            data = arguments.data or write_demo(scratch / "images", 705, size=512)
            sweep.report(scratch, data.absolute())
        elif part == "options":
            options.report()
        elif part == "commands":
            commands.report(scratch)
        elif part == "ready":
            data = arguments.photographs or write_demo(scratch / "eyes", 200, size=1600, whole=True)
            ready.report(scratch, data.absolute())
        elif part == "review":
            data = arguments.photographs or write_demo(scratch / "eyes", 100, size=1600, whole=True)
            review.report(scratch, data.absolute())
        else:
            scale.report(scratch)
