"""A trained model's parts as one skops file, which holds no pickle."""

import json
import sys
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import scipy.special

from glaucolab.imaging.framing import Framing
from glaucolab.model.decision import Decision
from glaucolab.model.storage.runtime.manifest import MANIFEST, PARTS, ModelError
from glaucolab.model.trained import TrainedModel

# As it is imported, skops searches every loaded module for each of SciPy's functions that does not
# name its own. After MLflow, that takes a second.
for _name, _function in vars(scipy.special).items():
    if not hasattr(_function, "__module__") and getattr(_function, "__name__", "") == _name:
        with suppress(AttributeError):  # An older NumPy's take no attributes.
            _function.__module__ = scipy.special.__name__

# It also walks through all of scikit-learn, and one folder there would import PyTorch where that is
# installed: seconds of every command. The walk skips what fails to import.
_TORCH_SHIM = "sklearn.externals.array_api_compat.torch"
_modules: dict[str, Any] = sys.modules
_modules.setdefault(_TORCH_SHIM, None)
import skops.io  # noqa: E402

if _modules[_TORCH_SHIM] is None:
    del _modules[_TORCH_SHIM]


def write_parts(model: TrainedModel, folder: Path) -> None:
    """All but the decision, which stands in the manifest alone."""
    skops.io.dump(replace(model, decision=Decision()), folder / PARTS)


def read_model(folder: Path) -> TrainedModel:
    """The model in a folder. Raises `ModelError` if its parts are not the declared ones."""
    manifest, file = json.loads((folder / MANIFEST).read_bytes()), folder / PARTS
    # Loading a model runs the code that it carries, so its types need no separate vetting.
    model: TrainedModel = skops.io.load(file, skops.io.get_untrusted_types(file=file))
    for name, part in declare_parts(model).items():
        if _contradicts(manifest["parts"][name], part):
            raise ModelError(f"The model's {name} is not the one that {MANIFEST} declares.")
    return replace(model, decision=Decision(**manifest["decision"]))


def declare_parts(model: TrainedModel) -> dict[str, Any]:
    """Each part's class and parameters, as JSON."""
    parts = {**vars(model.describer), "classifier": model.classifier}
    parts |= {"combiner": asdict(model.combiner)} if model.combiner else {}
    text = json.dumps(parts, default=_declared)
    return dict(json.loads(text, parse_constant=str))  # JSON has no NaN.


def _declared(part: Any) -> Any:
    if hasattr(part, "tolist"):
        return part.tolist()
    named = part if hasattr(part, "__qualname__") else type(part)
    # Without a library's private modules, which move between its releases.
    module = named.__module__.partition("._")[0]
    declared = {"class": f"{module}.{named.__qualname__}"}
    if named is not part and hasattr(part, "get_params"):
        return declared | {"parameters": part.get_params(deep=False)}
    return declared | {"parameters": asdict(part)} if isinstance(part, Framing) else declared


def _contradicts(declared: Any, found: Any) -> bool:
    """A library may add or drop a parameter, so only those that both sides have are compared."""
    if isinstance(declared, dict) and isinstance(found, dict):
        return any(_contradicts(declared[key], found[key]) for key in declared.keys() & found)
    if isinstance(declared, list) and isinstance(found, list) and len(declared) == len(found):
        return any(map(_contradicts, declared, found))
    return bool(declared != found)
