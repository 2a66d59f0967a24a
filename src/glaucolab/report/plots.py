"""A run's plots, each as the bytes of a PNG file."""

import warnings
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import cycle
from typing import Any

import cv2
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, roc_curve

from glaucolab._core.words import shortened
from glaucolab.evaluation.metrics import point_metrics

INK, MUTED, FAINT, GRID = "#1f2933", "#616e7c", "#aab3bd", "#e6eaee"
BLUE, ORANGE = "#1769aa", "#d9662b"
PALETTE = (BLUE, ORANGE, "#1b9e77", "#9b59b6", "#b08d00")

_ROC_LABELS = ("1 - specificity", "Sensitivity")
_CALIBRATION_BINS = 10
_DPI = 110
_SIDE = 5  # inches


def performance_plots(predictions: pd.DataFrame, title: str) -> dict[str, bytes]:
    """What every scored set gets, by the artifact's name."""
    figures = {
        "plots/confusion.png": confusion_plot(predictions, title),
        "plots/calibration.png": calibration_plot(predictions, title),
    }
    if predictions["label"].nunique() == 2:
        figures["plots/roc.png"] = roc_plot(predictions, title)
    return figures


def roc_plot(predictions: pd.DataFrame, title: str) -> bytes:
    """The ROC curve of images of both classes, with a dot where the thresholded predictions lie."""
    metrics = point_metrics(predictions)
    sensitivity, specificity = metrics["sensitivity"], metrics["specificity"]
    figure = _figure(f"ROC curve: AUC {metrics['auc']:.3f}", title)
    axes = _unit_square(figure)
    axes.plot(*_roc(predictions), color=BLUE, linewidth=2, clip_on=False)
    axes.plot(1 - specificity, sensitivity, "o", color=ORANGE, ms=9, mec="white", clip_on=False)
    rates = f"sensitivity {sensitivity:.1%}\nspecificity {specificity:.1%}"
    axes.text(0.97, 0.03, rates, color=ORANGE, size=9, ha="right", va="bottom")
    return png(figure, _backdrop(_ROC_LABELS))


def roc_overlay_plot(runs: Mapping[str, pd.DataFrame], title: str) -> bytes:
    """The ROC curves of a few runs, by name. The first is drawn on top."""
    figure = _figure("ROC curves", title)
    axes = _unit_square(figure)
    lines = [
        axes.plot(*_roc(run), color=colour, zorder=2 + len(runs) - place, clip_on=False)[0]
        for place, (run, colour) in enumerate(zip(runs.values(), cycle(PALETTE)))
    ]
    legend = axes.legend(lines, list(runs), loc="lower right", fontsize=9, frameon=False)
    for name in legend.get_texts():
        name.set_parse_math(False)
    return png(figure, _backdrop(_ROC_LABELS))


def confusion_plot(predictions: pd.DataFrame, title: str) -> bytes:
    """Counts by label and prediction, each with its share of the label."""
    labels, calls = (predictions[column].to_numpy(int) for column in ("label", "prediction"))
    counts = confusion_matrix(labels, calls, labels=[0, 1])
    figure = _figure(f"Confusion matrix: {counts.trace():,} of {len(labels):,} right", title, 5, 4)
    axes = figure.add_axes((0.23, 0.06, 0.72, 0.65), xlim=(0, 2), ylim=(2, 0))
    axes.set_axis_off()
    tiles = np.empty((2, 2, 4))
    for (label, call), count in np.ndenumerate(counts):
        share = count / max(counts[label].sum(), 1)
        tiles[label, call] = to_rgba(BLUE if label == call else ORANGE, 0.06 + 0.94 * share)
        style: dict[str, Any] = {"ha": "center", "color": "white" if share > 0.65 else INK}
        axes.text(call + 0.5, label + 0.5, f"{count:,}", size=20, weight="bold", **style)
        axes.text(call + 0.5, label + 0.72, f"{share:.1%}", size=10, **style)
    axes.pcolormesh(tiles, edgecolor="white", linewidth=3)
    for middle, name in ((0.5, "Normal"), (1.5, "Glaucoma")):
        axes.text(middle, -0.08, f"Called {name.lower()}", color=MUTED, ha="center")
        axes.text(-0.05, middle, name, color=MUTED, ha="right", va="center")
    return png(figure)


def calibration_plot(predictions: pd.DataFrame, title: str) -> bytes:
    """Predicted against observed glaucoma. A dot's area grows with its number of images."""
    labels, probabilities = _scored(predictions)
    observed, predicted = calibration_curve(labels, probabilities, n_bins=_CALIBRATION_BINS)
    edges = np.linspace(0, 1, _CALIBRATION_BINS + 1)[1:-1]
    _, counts = np.unique(np.searchsorted(edges, probabilities), return_counts=True)
    figure = _figure(f"Calibration: Brier score {point_metrics(predictions)['brier']:.3f}", title)
    axes = _unit_square(figure)
    axes.plot(predicted, observed, color=BLUE, linewidth=1.2, clip_on=False)
    areas = 20 + 230 * counts / counts.max()
    axes.scatter(predicted, observed, areas, BLUE, edgecolors="white", zorder=3, clip_on=False)
    return png(figure, _backdrop(("Predicted probability", "Share with glaucoma")))


def convergence_plot(trials: pd.DataFrame, metric: str) -> bytes:
    """The best value so far in each search. `trials` holds fold, trial (from 0) and value."""
    failed = trials["value"].isna().sum()
    heading = "Search convergence" + (f": {failed} of the trials failed" if failed else "")
    figure = _figure(heading, "Blue: the final search. Grey: each fold's.", 6, 4)
    axes = _panel(figure, ("Trial", f"Best {metric} so far"))
    axes.locator_params("x", integer=True)
    for fold, search in trials.sort_values("trial").groupby("fold"):
        numbers, values = search["trial"] + 1, search["value"].to_numpy(float)
        best = np.fmax.accumulate(values)
        if fold == "final":
            axes.step(numbers, best, where="post", color=BLUE, linewidth=2, zorder=3)
            axes.plot(numbers, values, "o", color=BLUE, ms=5, mec="white", alpha=0.5)
        else:
            axes.step(numbers, best, where="post", color=FAINT, linewidth=1)
    return png(figure)


def wavelet_plot(wavelet: Any) -> bytes:
    """The scaling and wavelet functions of a `pywt.Wavelet`, by the cascade algorithm."""
    *functions, x = wavelet.wavefun(level=6)
    figure = _figure("The chosen wavelet", f"{wavelet.dec_len} taps", 8, 3.6)
    for place, name in enumerate(("Scaling function φ", "Wavelet function ψ")):
        axes = _panel(figure, ("Position", name), place, columns=2)
        axes.plot(x, functions[place], color=PALETTE[place], linewidth=1.3)
    return png(figure)


def network_plot(training: np.ndarray, validation: np.ndarray, best_epoch: int) -> bytes:
    """The network's loss by epoch. `best_epoch` is an index into the curves."""
    figure = _figure("Network training", f"The weights of epoch {best_epoch} are kept", 6, 4)
    axes = _panel(figure, ("Epoch", "Loss"))
    axes.locator_params("x", integer=True)
    axes.axvline(best_epoch, color=MUTED, linestyle="--", linewidth=1)
    axes.plot(training, color=BLUE, label="Training")
    axes.plot(validation, color=ORANGE, label="Validation")
    axes.legend(loc="upper right", fontsize=9, frameon=False)
    return png(figure)


def stages_plot(stages: Mapping[str, np.ndarray]) -> bytes:
    """One image at each stage, side by side. It shows a patient's eye."""
    width = max(0.4 + 2.3 * len(stages), 3.5)
    figure = _figure("Preprocessing", "From the file to what the descriptor sees", width, 3.4)
    margins = {"left": 0.03, "right": 0.97, "bottom": 0.12, "top": 0.78, "wspace": 0.05}
    (row,) = figure.subplots(1, len(stages), squeeze=False, gridspec_kw=margins)
    for axes, (name, image) in zip(row, stages.items(), strict=True):
        stride = max(1, max(image.shape) // 1024)
        # A fixed range, so that a change of contrast shows.
        axes.imshow(image[::stride, ::stride], cmap="gray", vmin=0, vmax=255)
        axes.set(xticks=[], yticks=[], frame_on=False)
        axes.set_xlabel(name, color=MUTED)
    return png(figure)


def _figure(heading: str, detail: str, width: float = _SIDE, height: float = _SIDE) -> Figure:
    """A figure with a heading and a quieter line below it. Its size is in inches."""
    detail = shortened(detail, int(width * 6.5))  # At its end, a run is marked optimistic.
    figure = Figure((width, height), dpi=_DPI)
    style: dict[str, Any] = {"transform": figure.dpi_scale_trans, "parse_math": False}
    figure.text(0.25, height - 0.34, heading, size=12, weight="bold", color=INK, **style)
    figure.text(0.25, height - 0.58, detail, size=9, color=MUTED, **style)
    return figure


def png(figure: Figure, backdrop: np.ndarray | None = None) -> bytes:
    """Quicker than `savefig`, and free of its settings, which a notebook may have changed."""
    pixels = cv2.cvtColor(_drawn(figure, backdrop), cv2.COLOR_RGBA2BGR)
    return cv2.imencode(".png", pixels)[1].tobytes()


def _drawn(figure: Figure, backdrop: np.ndarray | None = None) -> np.ndarray:
    renderer = FigureCanvasAgg(figure).get_renderer()
    pixels = np.asarray(renderer.buffer_rgba())
    if backdrop is not None:
        pixels[:] = backdrop
        figure.set_frameon(False)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.draw(renderer)
    return pixels


def _axes(figure: Figure, place: int = 0, columns: int = 1) -> Axes:
    """Every run draws several, so their margins are fixed, not measured."""
    width, height = figure.get_size_inches()
    room = width / columns
    inches = np.array([place * room + 0.85, 0.68, room - 1.15, height - 1.53])
    axes = figure.add_axes(tuple(inches / [width, height, width, height]), frame_on=False)
    axes.set_title("", y=1)  # Otherwise a place is measured for it.
    return axes


def _panel(figure: Figure, labels: tuple[str, str], place: int = 0, columns: int = 1) -> Axes:
    """Axes with a light grid."""
    axes = _axes(figure, place, columns)
    width, height = np.divide(axes.bbox.size, figure.dpi)
    axes.tick_params(length=0, pad=7, labelsize=9, labelcolor=MUTED, grid_color=GRID, gridOn=True)
    axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
    axes.set_xlabel(labels[0], color=MUTED)
    axes.set_ylabel(labels[1], color=MUTED)
    axes.xaxis.set_label_coords(0.5, -0.36 / height)
    axes.yaxis.set_label_coords(-0.56 / width, 0.5)
    return axes


def _unit_square(figure: Figure) -> Axes:
    """Bare axes, for what is drawn over a `_backdrop`."""
    axes = _axes(figure)
    axes.axis((0, 1, 0, 1))
    axes.set_axis_off()
    return axes


@cache
def _backdrop(labels: tuple[str, str]) -> np.ndarray:
    """The pixels of an empty unit square. Its ticks and labels take most of a plot's time."""
    figure = Figure((_SIDE, _SIDE), dpi=_DPI)
    axes = _panel(figure, labels)
    quarters = np.linspace(0, 1, 5)
    axes.set(xlim=(0, 1), ylim=(0, 1), xticks=quarters, yticks=quarters)
    axes.plot((0, 1), (0, 1), color=FAINT, linestyle="--", linewidth=1)
    return _drawn(figure)


def _scored(predictions: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return predictions["label"].to_numpy(int), predictions["probability"].to_numpy(float)


def _roc(predictions: pd.DataFrame) -> Sequence[np.ndarray]:
    return roc_curve(*_scored(predictions))[:2]
