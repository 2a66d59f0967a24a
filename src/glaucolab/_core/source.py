"""The code that a result depends on, found by following imports.

Cache keys, a run's identity and a stored model all take their code from here, so none of them
keeps a list of files that could fall behind.
"""

import ast
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module, metadata
from itertools import chain
from os.path import normpath
from pathlib import Path
from typing import Any

from glaucolab._core.cache import content_digest, digest
from glaucolab._core.errors import UserError

PACKAGE = Path(__file__).parents[1]

# These carry out work or word messages, and decide no result.
PLUMBING = (
    *(f"glaucolab._core.{name}" for name in ("cache", "errors", "lazy", "parallel")),
    *(f"glaucolab._core.{name}" for name in ("memory", "parameters", "source", "words")),
    *("cachetools", "platformdirs"),
)

# The distributions of the modules that this package imports. Where there are several, or the module
# is optional, the installed one counts. Any other module has to be looked up, which is slow.
LIBRARIES = {
    "cv2": ("opencv-python-headless", "opencv-python"),
    "libjpeg": ("pylibjpeg-libjpeg",),
    "PIL": ("pillow",),
    "pywt": ("PyWavelets",),
    "sklearn": ("scikit-learn",),
    "xgboost": ("xgboost-cpu", "xgboost"),
} | {
    name: (name,)
    for name in (
        *("cachetools", "joblib", "numba", "numpy", "optuna", "pandas", "platformdirs", "pydicom"),
        *("scipy", "simplejpeg", "skops", "threadpoolctl", "tqdm"),
        *("huggingface_hub", "torch", "transformers"),
    )
}


@dataclass(frozen=True)
class Code:
    """Some modules, with all that they import."""

    ours: tuple[Path, ...]  # this package's sources, and the networks and tables that they load
    plugins: tuple[Path, ...]  # the user's own modules and packages
    libraries: tuple[str, ...]  # distributions

    def versions(self) -> dict[str, str]:
        """The version of each library that is installed."""
        found = {name: installed_version(name) for name in self.libraries}
        return {name: version for name, version in found.items() if version}

    def digest(self) -> str:
        """Changes with the code and the libraries, but not with comments, docstrings or layout."""
        files = [*self.ours, *(file for plugin in self.plugins for file in files_of(plugin))]
        return digest(list(map(fingerprint, files)), self.versions())


@cache
def code_behind(*modules: str, without: tuple[str, ...] = PLUMBING) -> Code:
    """Follow these modules' imports, but not into the modules and packages named in `without`."""
    waiting, seen = set(modules), {"__main__", *sys.stdlib_module_names}
    left_out = tuple(f"{name}." for name in without)
    ours, plugins, libraries = list[Path](), list[Path](), set[str]()
    while waiting:
        module = waiting.pop()
        # Our own package is followed module by module; any other is taken whole.
        name = module if _is_ours(module) else module.partition(".")[0]
        if name in seen or f"{name}.".startswith(left_out):
            continue
        seen.add(name)
        if name in LIBRARIES:
            libraries.update(LIBRARIES[name])
        elif _is_ours(name):
            file = file_of(name)
            ours += [file, *filter(Path.is_file, map(file.with_suffix, (".onnx", ".npz")))]
            waiting.update(_imports(file, name if file.stem == "__init__" else _parent(name)))
        elif (location := _location(name)) is None:
            continue
        elif distributions := _index_distributions(name):
            libraries.update(distributions)
        else:
            plugins.append(location)
            waiting.update(*map(_imports, files_of(location)))
    return Code(
        tuple(sorted(ours)), tuple(sorted(plugins)), tuple(sorted(libraries, key=str.lower))
    )


@cache
def code_digest(*modules: str) -> str:
    """A hash of all that these modules' results depend on, other than their inputs."""
    return code_behind(*modules).digest()


def modules_of(*parts: object) -> list[str]:
    """The modules that define these objects and their parameters."""
    return sorted({getattr(item, "__module__", "builtins") for item in with_parameters(*parts)})


def with_parameters(*parts: Any) -> list[object]:
    """These objects, and all that the scikit-learn estimators among them were given."""
    given = (part.get_params().values() for part in parts if hasattr(part, "get_params"))
    return [*parts, *chain.from_iterable(given)]


@cache
def source_of(file: Path) -> bytes:
    """Read once, so that an edit during a sweep is not mistaken for the code that is running."""
    return file.read_bytes()


@cache
def fingerprint(file: Path) -> str:
    """A hash of what one file does."""
    is_python = file.suffix == ".py"
    return content_digest(ast.dump(_parsed(file)).encode() if is_python else source_of(file))


@cache
def installed_version(distribution: str) -> str | None:
    """The version of a library as an index knows it, or None if it is not installed."""
    try:
        return metadata.version(distribution).partition("+")[0]  # `+cpu` is on no public index.
    except metadata.PackageNotFoundError:
        return None


def file_of(module: str) -> Path:
    """The source of one of our modules or packages."""
    place = PACKAGE.parent.joinpath(*module.split("."))
    return place / "__init__.py" if (place / "__init__.py").is_file() else place.with_suffix(".py")


def files_of(plugin: Path) -> list[Path]:
    """The source of a user's module or package, its networks, and its `DATA_FILES`.

    No other file is taken, since a user's folders may hold patients' data.
    """
    found = sorted([*plugin.rglob("*.py"), *plugin.rglob("*.onnx")])
    shown = (f for f in found if not any(p.startswith(".") for p in f.relative_to(plugin).parts))
    files = list(shown) or [plugin]
    return list(dict.fromkeys([*files, *chain.from_iterable(map(_data_files, files))]))


def _data_files(file: Path) -> list[Path]:
    """What a module's line `DATA_FILES = ["levels.txt"]` names, from the module's folder."""
    for node in _parsed(file).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "DATA_FILES":
            with suppress(ValueError, TypeError):
                named = [Path(normpath(file.parent / n)) for n in ast.literal_eval(node.value)]
                if all(path.is_file() and path.is_relative_to(file.parent) for path in named):
                    return named
            raise UserError(
                f"DATA_FILES in {file} must be a plain list of files in that module's folder or "
                'below it, such as ["levels.txt"].'
            )
    return []


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == PACKAGE.name


def _parent(module: str) -> str:
    return module.rpartition(".")[0]


def _location(module: str) -> Path | None:
    spec = importlib.util.find_spec(module)
    places = [*(spec.submodule_search_locations or []), spec.origin] if spec else []
    return Path(places[0]) if places and places[0] else None


_providers = cache(metadata.packages_distributions)


def _index_distributions(module: str) -> list[str]:
    """Those that provide the module, unless pip installed them from a folder or a URL."""
    records = {name: metadata.distribution(name).read_text for name in _providers().get(module, [])}
    return [
        name
        for name, read in records.items()
        if not read("direct_url.json") or "conda" in (read("INSTALLER") or "")
    ]


@cache
def _parsed(file: Path) -> ast.Module:
    """Without docstrings."""
    tree = ast.parse(source_of(file) if file.suffix == ".py" else "")
    for node in _statements([tree]):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = node.body[ast.get_docstring(node, clean=False) is not None :]
    return tree


def _statements(nodes: Iterable[ast.AST]) -> Iterable[ast.AST]:
    """The statements that can run. Unlike `ast.walk` it skips expressions, most of any tree."""
    for node in nodes:
        is_for_types = isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"
        if not (is_for_types or isinstance(node, ast.expr)):
            yield node
            yield from _statements(ast.iter_child_nodes(node))


@cache
def _imports(file: Path, package: str | None = None) -> frozenset[str]:
    """The modules that a file imports. Relative imports count only if its `package` is given."""
    modules = set()
    for node in _statements([_parsed(file)]):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            modules |= {_origin(module, name) for name in _imported_names(module, node)}
    return frozenset(modules if package else {*modules, *_behind_dots(_parsed(file))})


def _imported_names(module: str, statement: ast.ImportFrom) -> list[str]:
    names = [alias.name for alias in statement.names]
    if names == ["*"] and _is_ours(module):
        return [*names, *getattr(import_module(module), "__all__", ())]
    return names


def _behind_dots(tree: ast.Module) -> Iterator[str]:
    """The modules of our classes that a user writes as in `descriptors.Pretrained`.

    No import statement names those, since their packages load them on first use.
    """
    meanings: dict[str, str] = {}
    for node in _statements([tree]):
        if isinstance(node, ast.Import):
            meanings |= {alias.asname: alias.name for alias in node.names if alias.asname}
        elif isinstance(node, ast.ImportFrom):
            meanings |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and node.attr[0].isupper():
            first, *rest = ast.unparse(node.value).split(".")
            module = ".".join([meanings.get(first, first), *rest])
            if _is_ours(module) and file_of(module).is_file():
                yield _origin(module, node.attr)


def _origin(module: str, name: str) -> str:
    """The module that `from module import name` is after."""
    if not (_is_ours(module) and file_of(module).stem == "__init__"):
        return module
    if name.islower() and file_of(f"{module}.{name}").is_file():
        return f"{module}.{name}"
    if b"on_first_use" in source_of(file_of(module)):
        return str(getattr(getattr(import_module(module), name, None), "__module__", module))
    return module
