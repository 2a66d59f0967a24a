"""The code and the libraries that a model's parts need, a user's own included."""

import ast
import importlib.util
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path

from sklearn.base import BaseEstimator

from glaucolab.cache import installed_version, source_of

PACKAGE = Path(__file__).parents[1]

# What a model imports of this package; the import rule in pyproject.toml keeps that so.
CARRIED = (
    "*.py",
    "data/*.py",
    "imaging/*.py",
    "imaging/*.onnx",
    "descriptors/*.py",
    "classifiers/*.py",
    "model/*.py",
)

# Where a library has builds under several names, the installed one counts.
LIBRARIES = (
    *("mlflow", "numpy", "scipy", "pandas", "numba", "scikit-learn", "skops", "PyWavelets"),
    *("opencv-python-headless", "opencv-python", "xgboost-cpu", "xgboost", "pillow", "pydicom"),
    *("simplejpeg", "joblib", "threadpoolctl", "platformdirs", "tqdm"),
)


@dataclass(frozen=True)
class Code:
    plugins: tuple[Path, ...]  # the user's own modules and packages
    libraries: tuple[str, ...]  # distributions

    def files(self) -> dict[Path, Path]:
        """Each source file, by its path below a folder from which it can be imported."""
        ours = [file for pattern in CARRIED for file in PACKAGE.glob(pattern)]
        files = {file.relative_to(PACKAGE.parent): file for file in ours}
        for plugin in self.plugins:
            files |= {file.relative_to(plugin.parent): file for file in _sources(plugin)}
        return files

    def versions(self) -> dict[str, str]:
        found = {name: installed_version(name) for name in self.libraries}
        return {name: version for name, version in found.items() if version}


def code_of(*parts: object) -> Code:
    """Follows imports from the modules that define these objects and their parameters."""
    objects = [item for part in parts for item in _with_parameters(part)]
    libraries = [
        *LIBRARIES,
        *(name for item in objects for name in getattr(item, "requirements", ())),
    ]
    waiting = {getattr(item, "__module__", "builtins").partition(".")[0] for item in objects}
    seen = {"glaucolab", "sklearn", "__main__", *sys.stdlib_module_names}
    plugins = []
    while waiting := waiting - seen:
        seen.add(name := waiting.pop())
        if (location := _location(name)) is None:
            continue
        if distributions := _index_distributions(name):
            libraries += distributions
        else:
            plugins.append(location)
            waiting.update(*map(_imports, _sources(location)))
    return Code(tuple(sorted(plugins)), tuple(dict.fromkeys(libraries)))


def _with_parameters(part: object) -> list[object]:
    return [part, *(part.get_params().values() if isinstance(part, BaseEstimator) else ())]


def _location(module: str) -> Path | None:
    spec = importlib.util.find_spec(module)
    places = [*(spec.submodule_search_locations or []), spec.origin] if spec else []
    return Path(places[0]) if places and places[0] else None


_providers = cache(metadata.packages_distributions)


def _index_distributions(module: str) -> list[str]:
    """Those that provide the module, unless they were installed from a folder or a URL."""
    names = _providers().get(module, [])
    return [name for name in names if not metadata.distribution(name).read_text("direct_url.json")]


def _sources(plugin: Path) -> list[Path]:
    return sorted(plugin.rglob("*.py")) or [plugin]


def _imports(file: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(source_of(file))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
