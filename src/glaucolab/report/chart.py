"""The look that all plots share.

Every run draws several plots, and Matplotlib's `Axes`, with their ticks and measured layout, cost
more than all that is drawn in them. So a chart has a fixed layout and bare lines and text.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.image import BboxImage
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, BboxTransform, TransformedBbox
from numpy.typing import ArrayLike

INK, MUTED, FAINT, GRID = "#1f2933", "#616e7c", "#aab3bd", "#e6eaee"
BLUE, ORANGE = "#1769aa", "#d9662b"
PALETTE = (BLUE, ORANGE, "#1b9e77", "#9b59b6", "#b08d00")

_DOTS_PER_INCH = 110
_LEFT, _RIGHT, _BOTTOM, _TOP = 0.85, 0.3, 0.68, 0.85  # a panel's margins

Box = tuple[float, float, float, float]  # left, bottom, width, height


class Chart:
    """A figure with a heading and a quieter line below it. Sizes and places are in inches."""

    def __init__(self, heading: str, detail: str, width: float = 5.0, height: float = 5.0) -> None:
        self.width, self.height = width, height
        self.figure = Figure((width, height), _DOTS_PER_INCH)
        self.inches = self.figure.dpi_scale_trans
        self.write(0.25, height - 0.28, heading, size=12, weight="bold", color=INK)
        half = int(width * 6.5)
        if len(detail) > 2 * half:  # The end stays: that is where a run is marked optimistic.
            detail = f"{detail[:half]}…{detail[-half:]}"
        self.write(0.25, height - 0.54, detail)

    def write(self, x: float, y: float, text: str, **style: Any) -> None:
        style = {"size": 9, "color": MUTED, "va": "center", **style}
        self.figure.text(x, y, text, transform=self.inches, parse_math=False, **style)

    def tile(self, box: Box, **style: Any) -> None:
        self.figure.add_artist(Rectangle(box[:2], *box[2:], transform=self.inches, lw=0, **style))

    def picture(self, box: Box, pixels: np.ndarray, **style: Any) -> None:
        place = TransformedBbox(Bbox.from_bounds(*box), self.inches)
        self.figure.add_artist(BboxImage(place, data=pixels, **style))

    def png(self) -> bytes:
        canvas = FigureCanvasAgg(self.figure)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            canvas.draw()
        pixels = cv2.cvtColor(np.asarray(canvas.buffer_rgba()), cv2.COLOR_RGBA2BGR)
        return cv2.imencode(".png", pixels)[1].tobytes()


class Panel:
    """A labelled grid in one column of a chart. It spans its ticks."""

    def __init__(
        self,
        chart: Chart,
        labels: tuple[str, str],
        xs: Sequence[float],
        ys: Sequence[float],
        column: tuple[int, int] = (0, 1),  # which, of how many
    ) -> None:
        self.chart = chart
        room = chart.width / column[1]
        left, wide, high = column[0] * room + _LEFT, room - _LEFT - _RIGHT, chart.height - _TOP
        self.box = Bbox([[left, _BOTTOM], [left + wide, high]])
        self.to_inches = BboxTransform(Bbox([[xs[0], ys[0]], [xs[-1], ys[-1]]]), self.box)
        strokes = [((x, ys[0]), (x, ys[-1])) for x in xs] + [((xs[0], y), (xs[-1], y)) for y in ys]
        grid = np.array([point for stroke in strokes for point in (*stroke, (np.nan, np.nan))])
        self.line(*grid.T, color=GRID, linewidth=0.8, snap=True)
        for x, at in zip(xs, np.linspace(left, left + wide, len(xs)), strict=True):
            chart.write(at, _BOTTOM - 0.16, f"{x:g}", ha="center")
        for y, at in zip(ys, np.linspace(_BOTTOM, high, len(ys)), strict=True):
            chart.write(left - 0.1, at, f"{y:g}", ha="right")
        chart.write(left + wide / 2, 0.24, labels[0], size=10, ha="center")
        chart.write(left - 0.64, (_BOTTOM + high) / 2, labels[1], size=10, ha="center", rotation=90)

    def line(self, x: ArrayLike, y: ArrayLike, **style: Any) -> None:
        place = self.to_inches + self.chart.inches
        self.chart.figure.add_artist(Line2D(np.ravel(x), np.ravel(y), transform=place, **style))

    def dots(self, x: ArrayLike, y: ArrayLike, size: float, **style: Any) -> None:
        self.line(x, y, linestyle="", marker="o", markersize=size, mec="white", **style)

    def key(self, entries: Sequence[tuple[str, str]], at_top: bool = False) -> None:
        """Lines of (text, colour) in a corner on the right."""
        first = self.box.y1 - 0.16 if at_top else self.box.y0 + 0.2 * len(entries) - 0.04
        for row, (text, colour) in enumerate(entries):
            self.chart.write(self.box.x1 - 0.1, first - 0.2 * row, text, color=colour, ha="right")


def ticks(values: ArrayLike, integer: bool = False) -> list[float]:
    """A few round numbers, evenly spaced, that enclose the finite values."""
    finite = np.ma.masked_invalid(values).compressed()
    low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
    spread = 1 if integer else 0.01
    locator = MaxNLocator(4, steps=[1, 2, 5, 10], integer=integer)
    return [round(tick, 9) + 0.0 for tick in locator.tick_values(min(low, high - spread), high)]
