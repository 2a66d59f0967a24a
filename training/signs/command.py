"""python -m training signs: train the ready model on a CPU, and measure it."""

import shutil
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import click
import numpy as np
import pandas as pd
import torch

from glaucolab._core.parallel import one_thread_each, parallel_map
from glaucolab.data.images import read_image
from glaucolab.data.images.files import find_images
from glaucolab.imaging.anatomy.close_up import SIZE
from glaucolab.imaging.anatomy.signs import NETWORK
from training.exporting import export
from training.options import FILE, FOLDER
from training.signs import figures, teaching
from training.signs.cases import Case, drishti_cases, labelled_cases
from training.signs.network import Network
from training.signs.numbers import write_ready_model

LEFT_OUT = ("ACRIMA", "HYGD", "KEH")  # DRISHTI-GS is too small, and taught the outlines.
Sets = Mapping[str, list[Case]]


@click.group()
def signs() -> None:
    """Train the ready model, or check what it reads."""


@signs.command()
@click.argument("acrima", type=FOLDER)
@click.argument("hygd", type=FOLDER)
@click.argument("keh", type=FOLDER)
@click.argument("drishti", type=FOLDER)
@click.option("--outside", type=(str, FOLDER), multiple=True, help="A test set's name and folder.")
@click.option("--steps", default=600, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option(
    "--bfloat16/--float32",
    default=True,
    show_default=True,
    help="bfloat16 is twice as fast on a processor that has it, and far slower on any other.",
)
@click.option(
    "--work",
    type=click.Path(file_okay=False, path_type=Path),
    default="build/signs",
    show_default=True,
    help="Keeps each finished network, to go on from. Empty it after changing the code or data.",
)
def train(
    acrima: Path,
    hygd: Path,
    keh: Path,
    drishti: Path,
    outside: tuple[tuple[str, Path], ...],
    steps: int,
    seed: int,
    bfloat16: bool,
    work: Path,
) -> None:
    """Replace the packaged ready model: its network, its threshold and its card's results.

    Three more networks, each trained without one set, give the threshold.
    """
    with one_thread_each():
        sets = dict(zip(LEFT_OUT, map(labelled_cases, (acrima, hygd, keh)), strict=True))
        sets["DRISHTI-GS"] = drishti_cases(drishti)
    teach = partial(teaching.train, steps=steps, seed=seed, bfloat16=bfloat16)
    work /= f"{steps}-steps-seed-{seed}-{'bfloat16' if bfloat16 else 'float32'}"
    networks = {name: _network(sets, name, teach, work) for name in (*LEFT_OUT, None)}
    shutil.copyfile(networks[None], NETWORK)
    tests = {
        (name, "retrained without it"): figures.scored(sets[name], networks[name])
        for name in LEFT_OUT
    }
    decision = figures.decision_for(list(tests.values()))
    for name, folder in outside:
        tests[name, "as shipped"] = figures.scored(labelled_cases(folder), NETWORK)
    results = pd.DataFrame(
        {"Tested on": name, "Network": network, **figures.results(scores, decision)}
        for (name, network), scores in tests.items()
    )
    cases = [(name, case) for name, cases in sets.items() for case in cases if case.has_disc]
    rows = [(case.signs(NETWORK), case.traits, name, case.label) for name, case in cases]
    features, traits, names, labels = zip(*rows, strict=True)
    write_ready_model(features, traits, names, labels, decision, results)
    click.echo(f"{decision}\n{results.to_markdown(index=False)}")


@signs.command()
@click.argument("sets", type=FOLDER, nargs=-1, required=True)
@click.option("--images", default=100, show_default=True, help="How many of each set to alter.")
@click.option("--seed", default=0, show_default=True)
@click.option("--network", type=FILE, default=NETWORK)
def shortcuts(sets: tuple[Path, ...], images: int, seed: int, network: Path) -> None:
    """How far tint, aim and the field's edge move the scores of SETS, in log odds."""
    for folder in sets:
        paths = find_images(folder)
        drawn = [paths[index] for index in np.random.default_rng(seed).permutation(len(paths))]
        with one_thread_each():
            rows = parallel_map(lambda p: figures.shifts(read_image(p), network), drawn[:images])
        shifts = pd.DataFrame(rows)
        table = pd.DataFrame({"mean": shifts.mean(), "mean size": shifts.abs().mean()})
        click.echo(table.rename_axis(folder.name).round(2).to_markdown())


@signs.command()
@click.argument("folder", type=FOLDER)
@click.option("--images", type=int, multiple=True, default=[12, 30, 60, 200], show_default=True)
@click.option("--draws", default=20, show_default=True)
@click.option("--seed", default=0, show_default=True)
def few(folder: Path, images: tuple[int, ...], draws: int, seed: int) -> None:
    """How `experiment=best` does when it has few of FOLDER's images, against the ready model."""
    with one_thread_each():
        table = figures.learning_curve(labelled_cases(folder), NETWORK, images, draws, seed)
    click.echo(table.round(3).to_markdown())


def _network(sets: Sets, without: str | None, teach: Callable[[Sets], Network], work: Path) -> Path:
    file = work / f"without-{without or 'none'}.onnx"
    if not file.exists():
        work.mkdir(parents=True, exist_ok=True)
        torch.set_num_threads(1)  # More would round differently on each machine.
        kept = {name: cases for name, cases in sets.items() if name != without}
        export(teach(kept), (3, SIZE, SIZE), file.with_suffix(".part"))
        file.with_suffix(".part").replace(file)
    return file
