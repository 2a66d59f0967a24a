"""A run's plots, each as the bytes of a PNG file."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import Normalize

from glaucolab.evaluation.curves import calibration_bins, roc_points
from glaucolab.evaluation.metrics import point_metrics
from glaucolab.report.chart import BLUE, FAINT, INK, MUTED, ORANGE, PALETTE, Chart, Panel, ticks

_ROC_LABELS = ("1 - specificity", "Sensitivity")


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
    """The ROC curve, with a dot where the thresholded predictions lie."""
    metrics = point_metrics(predictions)
    if "auc" not in metrics:
        return Chart("No ROC curve: all images are of one class", title, height=0.8).png()
    chart = Chart(f"ROC curve: AUC {metrics['auc']:.3f}", title)
    panel = _unit_square(chart, _ROC_LABELS)
    panel.line(*roc_points(predictions), color=BLUE, linewidth=2)
    panel.dots(1 - metrics["specificity"], metrics["sensitivity"], 9, color=ORANGE)
    panel.key([(f"{name} {metrics[name]:.1%}", ORANGE) for name in ("sensitivity", "specificity")])
    return chart.png()


def roc_overlay_plot(runs: Mapping[str, pd.DataFrame], title: str) -> bytes:
    """The ROC curves of a few runs, by name. The first is drawn on top."""
    chart = Chart("ROC curves", title)
    panel = _unit_square(chart, _ROC_LABELS)
    key = list(zip(runs, cycle(PALETTE)))
    for name, colour in reversed(key):
        panel.line(*roc_points(runs[name]), color=colour)
    panel.key(key)
    return chart.png()


def confusion_plot(predictions: pd.DataFrame, title: str) -> bytes:
    """Counts by label and prediction, each with its share of the label."""
    cells = 2 * predictions["label"].to_numpy(int) + predictions["prediction"].to_numpy(int)
    counts = np.bincount(cells, minlength=4).reshape(2, 2)
    chart = Chart(f"Confusion matrix: {counts.trace():,} of {len(cells):,} right", title, 5, 4)
    left, wide, high = 1.15, 1.8, 1.3
    for (label, call), count in np.ndenumerate(counts):
        share = count / max(counts[label].sum(), 1)
        x, y = left + call * wide, 0.25 + (1 - label) * high
        colour = BLUE if label == call else ORANGE
        chart.tile((x, y, wide - 0.05, high - 0.05), color=colour, alpha=0.06 + 0.94 * share)
        style = {"ha": "center", "color": "white" if share > 0.65 else INK}
        chart.write(x + wide / 2, y + 0.76, f"{count:,}", size=20, weight="bold", **style)
        chart.write(x + wide / 2, y + 0.4, f"{share:.1%}", size=10, **style)
    for place, name in enumerate(("Normal", "Glaucoma")):
        chart.write(left + (place + 0.5) * wide, 3, f"Called {name.lower()}", size=10, ha="center")
        chart.write(left - 0.12, 0.25 + (1.5 - place) * high, name, size=10, ha="right")
    return chart.png()


def calibration_plot(predictions: pd.DataFrame, title: str) -> bytes:
    """Predicted against observed glaucoma. A dot's area grows with its number of images."""
    chart = Chart(f"Calibration: Brier score {point_metrics(predictions)['brier']:.3f}", title)
    panel = _unit_square(chart, ("Predicted probability", "Share with glaucoma"))
    predicted, observed, counts = calibration_bins(predictions)
    panel.line(predicted, observed, color=BLUE, linewidth=1.2)
    for x, y, count in zip(predicted, observed, counts, strict=True):
        panel.dots(x, y, 4 + 12 * (count / counts.max()) ** 0.5, color=BLUE)
    return chart.png()


def convergence_plot(trials: pd.DataFrame, metric: str) -> bytes:
    """The best value so far in each search. `trials` holds fold, trial (from 0) and value."""
    folds, numbers = trials["fold"].to_numpy(str), trials["trial"].to_numpy(int) + 1
    values = trials["value"].to_numpy(float)
    failed = np.isnan(values).sum()
    heading = "Search convergence" + (f": {failed} of the trials failed" if failed else "")
    chart = Chart(heading, "Blue: the final search. Grey: each fold's.", 6, 4)
    labels = ("Trial", f"Best {metric} so far")
    panel = Panel(chart, labels, ticks(np.append(numbers, 0), integer=True), ticks(values))
    for fold in np.unique(folds):  # "final" sorts last, so it is drawn on top
        rows = np.flatnonzero(folds == fold)
        rows = rows[np.argsort(numbers[rows])]
        style = {"color": BLUE, "lw": 2} if fold == "final" else {"color": FAINT, "lw": 1}
        panel.line(numbers[rows], np.fmax.accumulate(values[rows]), drawstyle="steps-post", **style)
    panel.dots(numbers[folds == "final"], values[folds == "final"], 5, color=BLUE, alpha=0.5)
    return chart.png()


def wavelet_plot(wavelet: Any) -> bytes:
    """The scaling and wavelet functions of a `pywt.Wavelet`, by the cascade algorithm."""
    *functions, x = wavelet.wavefun(level=6)
    chart = Chart("The chosen wavelet", f"{wavelet.dec_len} taps", 8, 3.6)
    for place, name in enumerate(("Scaling function φ", "Wavelet function ψ")):
        y = functions[place]
        panel = Panel(chart, ("Position", name), ticks(x), ticks(y), column=(place, 2))
        panel.line(x, y, color=PALETTE[place], linewidth=1.3)
    return chart.png()


def network_plot(
    training_curve: Sequence[float], validation_curve: Sequence[float], best_epoch: int
) -> bytes:
    """The network's loss by epoch. `best_epoch` is an index into the curves."""
    chart = Chart("Network training", f"The weights of epoch {best_epoch} are kept", 6, 4)
    epochs = ticks([0, max(len(training_curve) - 1, 1)], integer=True)
    losses = ticks([*training_curve, *validation_curve])
    panel = Panel(chart, ("Epoch", "Loss"), epochs, losses)
    panel.line([best_epoch] * 2, [losses[0], losses[-1]], color=MUTED, linestyle="--", linewidth=1)
    for curve, colour in ((training_curve, BLUE), (validation_curve, ORANGE)):
        panel.line(np.arange(len(curve)), curve, color=colour)
    panel.key([("Training", BLUE), ("Validation", ORANGE)], at_top=True)
    return chart.png()


def stages_plot(stages: Mapping[str, np.ndarray]) -> bytes:
    """One image at each stage, side by side. It shows a patient's eye."""
    side, step = 2.2, 2.3
    width = max(0.4 + step * len(stages), 3.5)
    chart = Chart("Preprocessing", "From the file to what the descriptor sees", width, 3.4)
    for place, (name, image) in enumerate(stages.items()):
        image = image.squeeze()
        high, wide = side * np.array(image.shape[:2]) / max(image.shape[:2])
        centre, stride = 1.35 + step * place, max(1, max(image.shape) // 1024)
        # A fixed range where the values allow it, so that a change of contrast shows.
        greys = Normalize(0, 255 if image.max() > 1 else 1)
        box = (centre - wide / 2, 1.55 - high / 2, wide, high)
        chart.picture(box, image[::stride, ::stride], cmap="gray", norm=greys)
        chart.write(centre, 0.24, name, size=10, ha="center")
    return chart.png()


def _unit_square(chart: Chart, labels: tuple[str, str]) -> Panel:
    quarters = (0, 0.25, 0.5, 0.75, 1)
    panel = Panel(chart, labels, quarters, quarters)
    panel.line((0, 1), (0, 1), color=FAINT, linestyle="--", linewidth=1)
    return panel
