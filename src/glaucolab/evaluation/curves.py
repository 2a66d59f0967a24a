"""The points of ROC and calibration curves."""

import numpy as np
import pandas as pd


def roc_points(predictions: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """1 - specificity and sensitivity at every distinct threshold, from (0, 0) to (1, 1)."""
    _, rank = np.unique(-predictions["probability"].to_numpy(float), return_inverse=True)
    labels = predictions["label"].to_numpy(int)
    false, true = (np.bincount(rank + 1, labels == label).cumsum() for label in (0, 1))
    return false / false[-1], true / true[-1]


def calibration_bins(predictions: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean probability, share of glaucoma and count of each tenth of 0 to 1 that is in use."""
    probabilities = predictions["probability"].to_numpy(float)
    tenths = np.minimum(probabilities * 10, 9).astype(int)
    _, bins, counts = np.unique(tenths, return_inverse=True, return_counts=True)
    observed = np.bincount(bins, predictions["label"].to_numpy(float)) / counts
    return np.bincount(bins, probabilities) / counts, observed, counts
