"""The look that all plots share. Layouts are fixed, as measuring text costs more than drawing."""

import io
import textwrap
import warnings
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

INK, MUTED, LINE = "#1f2933", "#616e7c", "#d5dae0"
BLUE, ORANGE = "#1769aa", "#d9662b"
PALETTE = (BLUE, ORANGE, "#1b9e77", "#9b59b6", "#c9a100", "#56b4e9")

_DOTS_PER_INCH = 110
_LEFT, _RIGHT, _BOTTOM, _TOP = 0.8, 0.25, 0.62, 0.78  # margins, in inches


class Chart:
    """A figure with a heading and a quieter line below it. Sizes and places are in inches."""

    def __init__(self, heading: str, detail: str, width: float = 5.2, height: float = 5.0) -> None:
        self.width, self.height = width, height
        self.figure = Figure((width, height), _DOTS_PER_INCH)
        self.write(0.25, height - 0.28, heading, size=12, weight="bold", color=INK)
        detail = textwrap.shorten(detail, int(width * 13), placeholder=" …")
        self.write(0.25, height - 0.54, detail, size=9)

    def write(self, x: float, y: float, text: str, **style: Any) -> None:
        style = {"size": 10, "color": MUTED, "va": "center", "parse_math": False} | style
        self.figure.text(x / self.width, y / self.height, text, **style)

    def panel(self, x_label: str, y_label: str, place: int = 0, of: int = 1) -> Axes:
        """Axes in one of several columns."""
        left = place * self.width / of
        wide, high = self.width / of - _LEFT - _RIGHT, self.height - _BOTTOM - _TOP
        axes = self.area(left + _LEFT, _BOTTOM, wide, high)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(LINE)
        axes.tick_params(length=0, pad=5, labelsize=9, labelcolor=MUTED)
        axes.locator_params(nbins=5)
        self.write(left + _LEFT + wide / 2, 0.2, x_label, ha="center")
        self.write(left + 0.18, _BOTTOM + high / 2, y_label, ha="center", rotation=90)
        return axes

    def unit_square(self, x_label: str, y_label: str) -> Axes:
        """A panel from 0 to 1 both ways, with a grid and the diagonal."""
        axes = self.panel(x_label, y_label)
        ticks = (0, 0.25, 0.5, 0.75, 1)
        axes.set(xlim=(-0.015, 1.015), ylim=(-0.015, 1.015), xticks=ticks, yticks=ticks)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.grid(color="#eef1f4")
        axes.set_axisbelow(True)
        axes.plot((0, 1), (0, 1), color="#aab3bd", linestyle="--", linewidth=1)
        return axes

    def area(self, left: float, bottom: float, wide: float, high: float) -> Axes:
        box = (left / self.width, bottom / self.height, wide / self.width, high / self.height)
        axes = self.figure.add_axes(box)
        # These have no text, but left alone they would measure every tick to find their place.
        axes.set_title("", y=1)
        axes.xaxis.set_label_coords(0, 0)
        axes.yaxis.set_label_coords(0, 0)
        return axes

    def png(self) -> bytes:
        canvas, encoded = FigureCanvasAgg(self.figure), io.BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            canvas.draw()
        image = Image.frombuffer("RGBA", canvas.get_width_height(), canvas.buffer_rgba())
        image.save(encoded, "PNG", compress_level=1)
        return encoded.getvalue()
