import io

import numpy as np
import pandas as pd
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageColor

from glaucolab.report import plots
from glaucolab.report.chart import BLUE, ORANGE, ticks

pytestmark = pytest.mark.filterwarnings("error")

RIGHT = pd.DataFrame({"label": [0, 1], "probability": [0.1, 0.9], "prediction": [0, 1]})
WRONG = RIGHT.assign(label=[1, 0])


def where(colour, png):
    """The places of the pixels of a colour, as shares of the height and width."""
    pixels = np.asarray(Image.open(io.BytesIO(png)).convert("RGB"))
    return np.argwhere((pixels == ImageColor.getrgb(colour)).all(axis=2)) / pixels.shape[:2]


def test_a_good_roc_curve_runs_through_the_top_left_and_a_bad_one_through_the_bottom_right():
    assert (where(BLUE, plots.roc_plot(RIGHT, "run")).mean(axis=0) < 0.4).all()
    assert (where(BLUE, plots.roc_plot(WRONG, "run")).mean(axis=0) > 0.6).all()


def test_the_confusion_matrix_shows_errors_in_orange():
    assert len(where(ORANGE, plots.confusion_plot(RIGHT, "run"))) == 0
    assert len(where(ORANGE, plots.confusion_plot(WRONG, "run"))) > 10_000


@pytest.mark.parametrize("plot", [plots.roc_plot, plots.confusion_plot, plots.calibration_plot])
@pytest.mark.parametrize("labels", [[0, 1], [1, 1]])
def test_any_title_and_a_single_class_can_be_drawn(plot, labels):
    predictions = RIGHT.assign(label=labels)
    assert plot(predictions, r"$\nonsense$ 眼 " * 50) != plot(predictions, "run")


@pytest.mark.parametrize(("values", "drawn"), [([0.6, np.nan, 0.8], True), ([np.nan] * 3, False)])
def test_convergence_survives_failed_trials(values, drawn):
    trials = pd.DataFrame({"fold": "final", "trial": range(3), "value": values})
    assert bool(len(where(BLUE, plots.convergence_plot(trials, "auc")))) == drawn


@pytest.mark.parametrize("name", ["haar", "db11", "bior3.3"])
def test_the_two_wavelet_functions_stand_side_by_side(name):
    png = plots.wavelet_plot(pywt.Wavelet(name))
    assert where(BLUE, png)[:, 1].max() < 0.5 < where(ORANGE, png)[:, 1].min()


def test_a_higher_validation_loss_is_drawn_higher():
    png = plots.network_plot([0.2, 0.1, 0.1], [0.9, 0.8, 0.9], best_epoch=1)
    assert np.median(where(ORANGE, png)[:, 0]) < np.median(where(BLUE, png)[:, 0])


def test_stages_keep_their_order_and_their_brightness():
    photograph = np.full((30, 40, 3), ImageColor.getrgb(ORANGE), np.uint8)
    png = plots.stages_plot({"photograph": photograph, "channel": np.full((8, 8), 60.0)})
    assert where(ORANGE, png)[:, 1].max() < np.median(where("#3c3c3c", png)[:, 1])
    assert len(where("#3c3c3c", png)) > 10_000


@given(st.lists(st.floats(-1e4, 1e4), min_size=1, max_size=5))
def test_ticks_are_few_and_enclose_the_values(values):
    found = ticks([*values, np.nan])
    assert 2 <= len(found) <= 7
    assert found[0] - 1e-6 <= min(values) <= max(values) <= found[-1] + 1e-6


def test_a_long_title_keeps_the_mark_at_its_end():
    name = "a long name " * 20
    assert plots.roc_plot(RIGHT, f"{name}(optimistic)") != plots.roc_plot(RIGHT, name)
