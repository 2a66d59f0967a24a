"""python -m training normal-rims HYGD ACRIMA KEH: the range of the rim's width in normal eyes."""

from pathlib import Path

import click
import numpy as np
import pandas as pd

from glaucolab._core.parallel import parallel_map
from glaucolab.data.images import read_image
from glaucolab.data.loading import list_training
from glaucolab.data.source import DataSource
from glaucolab.imaging.anatomy.measurements import rim_widths
from glaucolab.imaging.anatomy.normal_rims import PERCENTILES, TABLE
from glaucolab.imaging.examination import examine
from training.options import FILE, FOLDER

HOURS = np.arange(24) / 2


@click.command()
@click.argument("folders", type=FOLDER, nargs=-1, required=True)
@click.option("--out", type=FILE, default=TABLE)
def normal_rims(folders: tuple[Path, ...], out: Path) -> None:
    """Measure the eyes that these sets label as normal, and replace the packaged range.

    Each set weighs the same. Run it again after the outlines' network has changed.
    """
    sets = {folder.name: _normal_eyes(folder) for folder in folders}
    table = _percentiles(list(sets.values()))
    headings = [f"percentile_{percent}" for percent in PERCENTILES]
    frame = pd.DataFrame(table.T, pd.Index(HOURS, name="hour"), headings)
    frame.round(3).to_csv(out, lineterminator="\n")
    for name, own in sets.items():
        others = [widths for widths in sets.values() if widths is not own] or [own]
        is_below = own < _percentiles(others)[0]
        click.echo(
            f"{name}: {len(own)} eyes. Below the other sets' range: {is_below.mean():.1%} of the "
            f"widths, and {is_below.any(axis=1).mean():.1%} of the eyes at some hour."
        )


def _normal_eyes(folder: Path) -> np.ndarray:
    """The widths of those that can be measured and whose side is known, as if all were right."""

    def widths(path: Path) -> np.ndarray | None:
        seen = examine(read_image(path))
        if not (seen.measurements and seen.outline and seen.eye):
            return None
        return rim_widths(seen.outline, HOURS if seen.eye == "right" else -HOURS)

    paths = [e.path for e in list_training(DataSource(str(folder))).entries if e.label == 0]
    return np.array([row for row in parallel_map(widths, paths, folder.name) if row is not None])


def _percentiles(sets: list[np.ndarray]) -> np.ndarray:
    weights = np.concatenate([np.full(len(own), 1 / len(own)) for own in sets])
    return np.percentile(np.vstack(sets), PERCENTILES, 0, method="inverted_cdf", weights=weights)
