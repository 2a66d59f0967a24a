"""The benchmark sweep on stock libraries, to measure glaucolab against. It imports none of it.

    python benchmarks/baseline.py FOLDER STORE_FOLDER

Sixteen runs: LBP and GLCM, red and green, XGBoost and SVM, without and with a grid search. Images
are decoded once, features are computed once, and all cores are used. The last line is JSON.
"""

import argparse
import json
import os
from importlib.metadata import packages_distributions, version
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern
from sklearn import metrics
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

SEED = 0
SIZE = (256, 256)
SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff"}
CHANNELS = {"red": 0, "green": 1}
PROPERTIES = ("contrast", "dissimilarity", "homogeneity", "energy", "correlation", "ASM")
CLASSIFIERS = {
    # One thread a model: the cores go to the folds and the candidates, which is quicker.
    "xgboost": XGBClassifier(n_jobs=1, random_state=SEED),
    "svm": Pipeline([("scale", StandardScaler()), ("svm", SVC())]),
}
GRIDS = {
    "xgboost": {"max_depth": [2, 4], "n_estimators": [50, 100, 200], "learning_rate": [0.1, 0.3]},
    "svm": {"svm__C": [0.1, 1, 10, 100], "svm__gamma": [1e-4, 1e-3, 1e-2, 1e-1]},
}


def label_of(name: Path) -> int:
    """From the class folders `glaucoma` and `normal`, or else from ACRIMA's `_g_`."""
    folders = {folder.lower() for folder in name.parent.parts}
    if folders & {"glaucoma", "normal"}:
        return int("glaucoma" in folders)
    return int("_g_" in name.name)


def describe(path: Path) -> dict[tuple[str, str], np.ndarray]:
    """One image's features, by descriptor and channel."""
    rgb = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
    # The same pixels as glaucolab sees: the way of resizing moves texture features' accuracy.
    shrinks = max(rgb.shape[:2]) > SIZE[0]
    rgb = cv2.resize(rgb, SIZE, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
    features = {}
    for channel, index in CHANNELS.items():
        plane = np.ascontiguousarray(rgb[..., index])
        codes = local_binary_pattern(plane, P=10, R=5).astype(int)
        features["lbp", channel] = np.bincount(codes.ravel(), minlength=1024) / codes.size
        pairs = graycomatrix(plane, [1], np.arange(4) * np.pi / 4, symmetric=True, normed=True)
        features["glcm", channel] = np.ravel([graycoprops(pairs, name) for name in PROPERTIES])
    return features


def build(classifier: str, optimizer: str) -> Any:
    model = clone(CLASSIFIERS[classifier])
    if optimizer == "none":
        return model
    inner = StratifiedKFold(3, shuffle=True, random_state=SEED)
    return GridSearchCV(model, GRIDS[classifier], scoring="roc_auc", cv=inner, n_jobs=-1)


def predict_out_of_fold(model: Any, X: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    outer = StratifiedKFold(5, shuffle=True, random_state=SEED)
    jobs = 1 if isinstance(model, GridSearchCV) else -1  # One level of parallelism at a time.
    folds = cross_validate(
        model, X, y, cv=outer, n_jobs=jobs, return_estimator=True, return_indices=True
    )
    tables = []
    for fold, rows in enumerate(folds["indices"]["test"]):
        fitted, held_out = folds["estimator"][fold], X[rows]
        if hasattr(fitted, "decision_function"):
            scores = fitted.decision_function(held_out)
        else:
            scores = fitted.predict_proba(held_out)[:, 1] - 0.5
        columns = {"label": y[rows], "fold": fold, "score": scores, "prediction": 1 * (scores > 0)}
        tables.append(pd.DataFrame(columns, index=rows))
    return pd.concat(tables).sort_index()


def measure(table: pd.DataFrame) -> dict[str, float]:
    return {
        "accuracy": metrics.accuracy_score(table.label, table.prediction),
        "sensitivity": metrics.recall_score(table.label, table.prediction),
        "specificity": metrics.recall_score(table.label, table.prediction, pos_label=0),
        "kappa": metrics.cohen_kappa_score(table.label, table.prediction),
        "balanced_accuracy": metrics.balanced_accuracy_score(table.label, table.prediction),
        "auc": metrics.roc_auc_score(table.label, table.score),
    }


def sweep(folder: Path, store: Path) -> dict[str, float]:
    """Each run's accuracy, by name."""
    os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", MLFLOW_MODEL_CATALOG_URI="")
    import mlflow.sklearn  # After the line above, which MLflow reads as it is imported.

    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    names = [path.relative_to(folder) for path in paths]
    y = np.array([label_of(name) for name in names])
    if len(set(y)) != 2:
        raise SystemExit(f"{folder} needs images in glaucoma/ and normal/, or ACRIMA's file names.")
    described = Parallel(n_jobs=-1)(delayed(describe)(path) for path in paths)

    store.mkdir(parents=True, exist_ok=True)
    mlflow.set_tracking_uri(f"sqlite:///{store / 'mlflow.db'}")
    if mlflow.get_experiment_by_name("baseline") is None:
        mlflow.create_experiment("baseline", (store / "artifacts").as_uri())
    mlflow.set_experiment("baseline")
    # Given, since MLflow takes seconds a model to infer them.
    libraries = ["scikit-learn", "skops", *packages_distributions()["xgboost"]]
    requirements = [f"{name}=={version(name)}" for name in dict.fromkeys(libraries)]

    accuracies = {}
    for options in product(("lbp", "glcm"), CHANNELS, CLASSIFIERS, ("none", "grid")):
        descriptor, channel, classifier, optimizer = options
        X = np.array([features[descriptor, channel] for features in described])
        model = build(classifier, optimizer)
        with mlflow.start_run(run_name=" ".join(options)):
            table = predict_out_of_fold(model, X, y).assign(image=names)
            results = measure(table)
            model.fit(X, y)
            axes = ("descriptor", "channel", "classifier", "optimizer")
            mlflow.log_params(
                dict(zip(axes, options, strict=True)) | getattr(model, "best_params_", {})
            )
            mlflow.log_metrics(results)
            mlflow.log_text(table.to_csv(index=False), "predictions.csv")
            mlflow.sklearn.log_model(
                getattr(model, "best_estimator_", model),
                name="model",
                pip_requirements=requirements,
                serialization_format="skops",
                skops_trusted_types=["xgboost.core.Booster", "xgboost.sklearn.XGBClassifier"],
            )
        accuracies[" ".join(options)] = results["accuracy"]
    return accuracies


def main() -> None:
    parser = argparse.ArgumentParser(description="The benchmark sweep on stock libraries.")
    parser.add_argument("folder", type=Path, help="the images")
    parser.add_argument("store", type=Path, help="a folder for the MLflow store")
    arguments = parser.parse_args()
    accuracies = sweep(arguments.folder, arguments.store.absolute())
    mean = float(np.mean(list(accuracies.values())))
    print(json.dumps({"mean_accuracy": mean, "accuracies": accuracies}))


if __name__ == "__main__":
    main()
