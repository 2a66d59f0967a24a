"""A run's plots, each as the bytes of a PNG file."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from glaucolab.evaluation.curves import calibration_bins, roc_points
from glaucolab.evaluation.metrics import point_metrics
from glaucolab.report.chart import BLUE, INK, MUTED, ORANGE, PALETTE, Chart

_ROC_AXES = ("1 - specificity", "Sensitivity")
_LEGEND: dict[str, Any] = {"frameon": False, "fontsize": 9, "labelcolor": INK}


def roc_plot(predictions: pd.DataFrame, title: str) -> bytes:
    """The ROC curve, with a dot where the thresholded predictions lie."""
    metrics = point_metrics(predictions)
    if "auc" not in metrics:
        return Chart("No ROC curve: all images are of one class", title, height=0.8).png()
    chart = Chart(f"ROC curve: AUC {metrics['auc']:.3f}", title)
    axes = chart.unit_square(*_ROC_AXES)
    x, y = roc_points(predictions)
    axes.fill(np.append(x, 1), np.append(y, 0), color=BLUE, alpha=0.07, linewidth=0)
    axes.plot(x, y, color=BLUE, linewidth=2)
    sensitivity, specificity = metrics["sensitivity"], metrics["specificity"]
    axes.plot(1 - specificity, sensitivity, "o", color=ORANGE, mec="white", ms=9, clip_on=False)
    note = f"● At the threshold\nsensitivity {sensitivity:.1%}\nspecificity {specificity:.1%}"
    axes.text(0.97, 0.04, note, ha="right", color=ORANGE, size=10, linespacing=1.4)
    return chart.png()


def roc_overlay_plot(runs: Mapping[str, pd.DataFrame]) -> bytes:
    """The ROC curves of a few runs, by name."""
    chart = Chart("ROC curves", "Pooled out-of-fold predictions", 6.4, 6.2)
    axes = chart.unit_square(*_ROC_AXES)
    for place, (name, predictions) in enumerate(runs.items()):
        colour = PALETTE[place % len(PALETTE)]
        axes.plot(*roc_points(predictions), color=colour, label=name, zorder=3 - place / 100)
    for text in axes.legend(loc="lower right", **_LEGEND).get_texts():
        text.set_parse_math(False)
    return chart.png()


def confusion_plot(predictions: pd.DataFrame, title: str) -> bytes:
    """Counts by label and prediction, each with its share of the label."""
    cells = 2 * predictions["label"].to_numpy(int) + predictions["prediction"].to_numpy(int)
    counts = np.bincount(cells, minlength=4).reshape(2, 2)
    chart = Chart(f"Confusion matrix: {counts.trace():,} of {len(cells):,} right", title, 5.2, 4.2)
    names, wide, high = ("normal", "glaucoma"), 1.85, 1.4
    for (label, call), count in np.ndenumerate(counts):
        share = count / max(counts[label].sum(), 1)
        x, y = 1.25 + call * wide, 0.25 + (1 - label) * high
        tile = Rectangle((x, y), wide - 0.05, high - 0.05, linewidth=0, alpha=0.06 + 0.94 * share)
        tile.set(color=BLUE if label == call else ORANGE, transform=chart.figure.dpi_scale_trans)
        chart.figure.add_artist(tile)
        style = {"ha": "center", "color": "white" if share > 0.65 else INK}
        chart.write(x + wide / 2, y + 0.8, f"{count:,}", size=20, weight="bold", **style)
        chart.write(x + wide / 2, y + 0.44, f"{share:.1%} of {names[label]}", size=9, **style)
    for place, name in enumerate(names):
        chart.write(1.25 + (place + 0.5) * wide, 3.2, f"Predicted {name}", ha="center")
        chart.write(1.1, 0.25 + (1.5 - place) * high, f"Labelled\n{name}", ha="right")
    return chart.png()


def calibration_plot(predictions: pd.DataFrame, title: str) -> bytes:
    """Predicted against observed glaucoma. On the diagonal, probabilities mean what they say."""
    chart = Chart(f"Calibration: Brier score {point_metrics(predictions)['brier']:.3f}", title)
    axes = chart.unit_square("Predicted probability", "Share labelled glaucoma")
    predicted, observed, counts = calibration_bins(predictions)
    axes.plot(predicted, observed, color=BLUE, linewidth=1.2)
    areas = 12 + 260 * counts / counts.max()
    axes.scatter(predicted, observed, areas, BLUE, edgecolors="white", zorder=3, clip_on=False)
    axes.text(0.97, 0.04, "Larger dots hold more images", ha="right", color=MUTED, size=9)
    return chart.png()


def convergence_plot(trials: pd.DataFrame, metric: str) -> bytes:
    """The best value so far in each search. `trials` holds fold, trial and value."""
    failed = int(trials["value"].isna().sum())
    detail = "Blue: the final search and its trials. Grey: each training fold's search."
    chart = Chart("Search convergence" + f": {failed} failed trials" * (failed > 0), detail, 6.4, 4)
    axes = chart.panel("Trial", f"Best {metric} so far")
    for fold, search in trials.sort_values("trial").groupby("fold"):
        number, value = search["trial"].to_numpy() + 1, search["value"].to_numpy(float)
        best = np.fmax.accumulate(value)
        if fold == "final":
            axes.plot(number, value, ".", color=BLUE, alpha=0.35, markeredgewidth=0, markersize=8)
            axes.step(number, best, where="post", color=BLUE, linewidth=2, zorder=3)
        else:
            axes.step(number, best, where="post", color="#aab3bd", linewidth=1)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return chart.png()


def wavelet_plot(wavelet: Any) -> bytes:
    """The scaling and wavelet functions of a `pywt.Wavelet`, by the cascade algorithm."""
    *functions, x = wavelet.wavefun(level=6)
    chart = Chart("The chosen wavelet", f"{wavelet.dec_len} taps", 8, 3.6)
    for place, name in enumerate(("Scaling function φ", "Wavelet function ψ")):
        axes = chart.panel("Position, in samples", name, place, of=2)
        axes.axhline(0, color="#aab3bd", linewidth=0.8)
        axes.plot(x, functions[place], color=PALETTE[place], linewidth=1.3)
    return chart.png()


def network_plot(
    training_curve: Sequence[float], validation_curve: Sequence[float], best_epoch: int
) -> bytes:
    """The network's loss by epoch. `best_epoch` is an index into the curves."""
    chart = Chart("Network training", f"The weights of epoch {best_epoch} are kept", 6.4, 4)
    axes = chart.panel("Epoch", "Loss")
    axes.plot(training_curve, color=BLUE, label="Training")
    axes.plot(validation_curve, color=ORANGE, label="Validation")
    axes.axvline(best_epoch, color="#aab3bd", linestyle="--", linewidth=1)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.legend(loc="lower left", **_LEGEND)
    return chart.png()


def stages_plot(stages: Mapping[str, np.ndarray]) -> bytes:
    """One image at each stage, side by side. It shows a patient's eye."""
    width = max(0.4 + 2.3 * len(stages), 4)
    chart = Chart("Preprocessing", "From the file to what the descriptor sees", width, 3.4)
    for place, (name, image) in enumerate(stages.items()):
        axes = chart.area(0.25 + 2.3 * place, 0.45, 2.2, 2.2)
        step = max(1, max(image.shape) // 1024)
        # A fixed range where the values allow it, so that a change of contrast shows.
        white = 255 if 1 < image.max() <= 255 else None
        axes.imshow(image[::step, ::step], cmap="gray", vmin=min(0, image.min()), vmax=white)
        axes.set_axis_off()
        chart.write(1.35 + 2.3 * place, 0.24, name, ha="center")
    return chart.png()
