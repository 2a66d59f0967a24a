"""The code and the libraries that a stored model needs, a user's own included."""

import io
import re
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from glaucolab._core.source import (
    PACKAGE,
    Code,
    code_behind,
    files_of,
    modules_of,
    source_of,
    with_parameters,
)
from glaucolab.model.storage.runtime.manifest import checksum

# What every model imports, whatever its parts.
RUNTIME = "glaucolab.model.storage.runtime"
ENTRIES = "glaucolab.model.storage.worker", RUNTIME

# It brings the ready network's megabytes, so only a model that uses it carries it.
HEAVY = "glaucolab.descriptors.pretrained"

# One library, whose build without CUDA does not exist for macOS.
XGBOOST_BUILDS = {"xgboost-cpu": "sys_platform != 'darwin'", "xgboost": "sys_platform == 'darwin'"}


@dataclass(frozen=True)
class Bundle:
    """One module or package as a zip file. Equal code gives equal bytes, and so one name."""

    module: str
    content: bytes
    checksum: str

    @classmethod
    def read(cls, file: Path) -> "Bundle":
        content = file.read_bytes()
        return cls(file.stem.rpartition("-")[0], content, checksum(content))

    @classmethod
    def of(cls, module: str, files: Mapping[str, bytes]) -> "Bundle":
        """Undated and uncompressed: neither the clock nor the zlib at hand changes the bytes."""
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for name, content in files.items():
                archive.writestr(zipfile.ZipInfo(name), content)
        return cls(module, buffer.getvalue(), checksum(buffer.getvalue()))

    @property
    def name(self) -> str:
        return f"{self.module}-{self.checksum[:16]}.zip"


def requirements(*parts: object) -> list[str]:
    """Lines for pip that install what these parts need, on Linux, macOS and Windows."""
    needs = (name for item in with_parameters(*parts) for name in getattr(item, "requirements", ()))
    libraries = {"mlflow", *needs, *_all_behind(modules_of(*parts)).libraries}
    versions = Code((), (), tuple(sorted(libraries, key=str.lower))).versions()
    return list(dict.fromkeys(line for pin in versions.items() for line in portable_pins(*pin)))


def portable_pins(name: str, version: str) -> list[str]:
    """Lines for pip that install this version of a library on Linux, macOS and Windows."""
    if name in XGBOOST_BUILDS:
        return [f"{build}=={version}; {where}" for build, where in XGBOOST_BUILDS.items()]
    return [f"{name}=={version}"]


def bundles(*parts: object) -> list[Bundle]:
    """Our scoring code first, then each module or package of the user's that the parts need.

    Ours holds every descriptor and classifier but `HEAVY`, so that a release's models share it.
    """
    code = _all_behind([*_shared_parts(), *modules_of(*parts)])
    ours = _zipped(PACKAGE, _with_packages(code.ours))
    return [ours, *(_zipped(plugin, tuple(files_of(plugin))) for plugin in code.plugins)]


def runtime_bundle() -> Bundle:
    """Only the code that opens a model. An adapted model needs no more of its own."""
    return _zipped(PACKAGE, _with_packages(code_behind(RUNTIME, without=()).ours))


def portable(pins: str) -> str:
    """A model's pins, of which format 1 has one for a build of XGBoost that macOS lacks."""
    return re.sub(
        r"(?m)^([ -]*)(xgboost-cpu)==([\w.]+)$",
        lambda pin: "\n".join(pin[1] + line for line in portable_pins(pin[2], pin[3])),
        pins,
    )


def files_in(folder: Path) -> dict[Path, bytes]:
    """A stored model's files, by their paths in its folder."""
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    return {f.relative_to(folder): f.read_bytes() for f in files if f.parent.name != "__pycache__"}


def _all_behind(modules: Iterable[str]) -> Code:
    return code_behind(*ENTRIES, *modules, without=())


@cache
def _shared_parts() -> list[str]:
    files = [*(PACKAGE / "descriptors").rglob("*.py"), *(PACKAGE / "classifiers").rglob("*.py")]
    names = (".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts) for file in files)
    return sorted(name.removesuffix(".__init__") for name in names if name != HEAVY)


@cache
def _with_packages(files: tuple[Path, ...]) -> tuple[Path, ...]:
    folders = {up for file in files for up in file.parents if up.is_relative_to(PACKAGE)}
    return tuple(sorted({*files, *(folder / "__init__.py" for folder in folders)}))


@cache
def _zipped(top: Path, files: tuple[Path, ...]) -> Bundle:
    names = {file.relative_to(top.parent).as_posix(): source_of(file) for file in files}
    return Bundle.of(top.stem, names)
