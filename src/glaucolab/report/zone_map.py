"""A picture of which zones about the optic disc drive a model."""

from io import BytesIO

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Wedge

from glaucolab.descriptors.zones_layout import RINGS, SECTORS, ZONES

LISTED = 10


def zone_plot(drivers: pd.DataFrame) -> bytes:
    """A PNG of each zone's share of the score, and the leading features, from `drivers`."""
    figure = Figure(figsize=(10, 4.6), dpi=100)
    zoned = drivers[drivers["zone"].isin(ZONES)]
    shares = zoned.groupby("zone")["importance"].sum().reindex(ZONES, fill_value=0.0)
    _draw_zones(figure.add_axes((0.0, 0.02, 0.45, 0.88)), shares)
    _list_features(figure.add_axes((0.8, 0.12, 0.14, 0.76)), zoned.nlargest(LISTED, "importance"))
    figure.text(0.225, 0.94, "Share of the model's score, by zone", ha="center", size=12)
    figure.text(0.73, 0.94, "The leading measures", ha="center", size=12)
    png = BytesIO()
    figure.savefig(png, format="png", pil_kwargs={"compress_level": 1})
    return png.getvalue()


def _draw_zones(axes: Axes, shares: pd.Series) -> None:
    depth = shares / (shares.max() or 1)
    outermost = max(RINGS.values())
    for turn, sector in enumerate(SECTORS):
        degrees = -90 * turn
        direction = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
        axes.text(
            *(outermost + 0.12) * direction,
            sector,
            ha="center",
            va="center",
            rotation=90 * (turn % 2 == 0),
        )
        for inner, (ring, outer) in zip([0, *RINGS.values()], RINGS.items(), strict=False):
            zone = f"{sector} {ring}"
            fill = colormaps["Blues"](0.08 + 0.82 * depth[zone])
            axes.add_artist(
                Wedge(
                    (0, 0), outer, degrees - 45, degrees + 45, width=outer - inner, fc=fill, ec="w"
                )
            )
            ink = "white" if depth[zone] > 0.6 else "black"
            x, y = (0.45 * inner + 0.55 * outer) * direction
            axes.text(x, y, f"{shares[zone]:.0%}", ha="center", va="center", size=7.5, color=ink)
    axes.add_artist(Circle((0, 0), 1, fill=False, linestyle="--"))
    axes.text(outermost + 0.25, -outermost - 0.2, "dashed: disc edge", ha="right", size=8)
    reach = (-outermost - 0.25, outermost + 0.25)
    axes.set(xlim=reach, ylim=reach, aspect="equal")
    axes.set_axis_off()


def _list_features(axes: Axes, leading: pd.DataFrame) -> None:
    for row, (name, share) in enumerate(
        zip(leading["feature"], leading["importance"], strict=True)
    ):
        axes.text(
            0,
            -row,
            f"{name.rpartition('__')[2]}  ",
            ha="right",
            va="center",
            size=9,
            parse_math=False,
        )
        axes.text(share, -row, f" {share:.1%}", va="center", size=9)
    axes.barh(-np.arange(len(leading)), leading["importance"], color=colormaps["Blues"](0.7))
    axes.set_axis_off()
