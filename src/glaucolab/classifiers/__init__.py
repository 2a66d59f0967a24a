"""Binary scikit-learn classifiers. Each is imported on first use, with only its own libraries."""

from glaucolab._core.lazy import on_first_use

_MODULES = {
    "Anchored": "anchored",
    "Committee": "committee",
    "Logistic": "logistic",
    "Network": "network",
    "RandomForest": "forest",
    "RbfSvm": "svm",
    "XgBoost": "boosting",
    "held_out_scores": "scores",
}
__all__ = list(_MODULES)
__getattr__ = on_first_use(__name__, _MODULES)


def __dir__() -> list[str]:
    return __all__
