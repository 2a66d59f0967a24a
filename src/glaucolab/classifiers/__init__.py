"""Binary scikit-learn classifiers. Each is imported on first use, with only its own libraries."""

from importlib import import_module
from typing import Any

_MODULES = {
    "Committee": "committee",
    "Logistic": "logistic",
    "Network": "network",
    "RandomForest": "forest",
    "RbfSvm": "svm",
    "XgBoost": "boosting",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
