"""A model carries the code that it needs, and lists exactly the libraries that it imports."""

import io
import shutil
import subprocess
import sys
import zipfile

import pytest
from packaging.requirements import Requirement

from glaucolab._core.source import LIBRARIES, PACKAGE, code_behind
from glaucolab.classifiers import Committee, Logistic, RbfSvm, XgBoost
from glaucolab.descriptors import Dwt, Fusion, Lbp, Pretrained, Zones
from glaucolab.model.storage.code import bundles, requirements


def names_on(platform, *parts):
    wanted = map(Requirement, requirements(*parts))
    return {r.name for r in wanted if not r.marker or r.marker.evaluate({"sys_platform": platform})}


@pytest.mark.parametrize("platform", ["linux", "darwin", "win32"])
def test_each_platform_gets_its_own_build_of_xgboost_only_if_it_is_used(platform):
    build = "xgboost" if platform == "darwin" else "xgboost-cpu"
    assert names_on(platform, Lbp(), XgBoost()) - names_on(platform, Lbp(), RbfSvm()) == {build}
    unused = {"xgboost", "xgboost-cpu", "PyWavelets", "torch", "optuna"}
    assert not unused & names_on(platform, Zones(), Committee())
    assert "PyWavelets" in names_on(platform, Fusion({"dwt": Dwt()}), Committee())


def test_its_bundle_is_enough_and_imports_nothing_that_is_not_listed(tmp_path):
    parts = Dwt(), Logistic()
    (bundle,) = bundles(*parts)
    (tmp_path / bundle.name).write_bytes(bundle.content)
    shutil.unpack_archive(tmp_path / bundle.name, tmp_path)
    listed = names_on(sys.platform, *parts)
    absent = [module for module, names in LIBRARIES.items() if not listed & set(names)]
    script = f"""
import sys, glaucolab.model.storage.archive, {", ".join(part.__module__ for part in parts)}
assert not sys.modules.keys() & {absent}
ours = [module for name, module in sys.modules.items() if name.startswith("glaucolab")]
assert all(module.__file__.startswith({str(tmp_path)!r}) for module in ours)"""
    assert "xgboost" in absent
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path)


def test_all_models_share_one_bundle_with_the_networks_and_no_sheets_audit_or_demo():
    (bundle,) = bundles(Lbp(), XgBoost())
    assert bundles(Zones(), Committee()) == [bundle]
    names = zipfile.ZipFile(io.BytesIO(bundle.content)).namelist()
    networks = {file.relative_to(PACKAGE.parent).as_posix() for file in PACKAGE.rglob("*.onnx")}
    assert networks - set(names) == {"glaucolab/imaging/anatomy/signs.onnx"}
    assert not [n for n in names if any(word in n for word in ("labels", "audit", "demo", "track"))]


def test_only_what_uses_the_ready_network_carries_it_or_depends_on_it():
    heavy = {"signs.onnx", "known.npz"}
    for descriptor, carried in {
        Pretrained(): heavy,
        Fusion({"ready": Pretrained()}): heavy,
        Zones(): set(),
    }.items():
        (bundle,) = bundles(descriptor, Logistic())
        names = zipfile.ZipFile(io.BytesIO(bundle.content)).namelist()
        assert heavy & {name.rpartition("/")[2] for name in names} == carried
    # These give the keys of the cached features and findings.
    cached = code_behind(
        "glaucolab.evaluation.features", "glaucolab.model.trained", Zones.__module__
    )
    assert not heavy & {file.name for file in cached.ours}


def test_what_a_users_module_takes_from_the_package_is_followed(tmp_path, monkeypatch):
    source = "from glaucolab.descriptors import Dwt\nclass Mine: pass\n"
    (tmp_path / "my_wavelets.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    mine = __import__("my_wavelets").Mine()
    assert "PyWavelets" in names_on("linux", mine)
    assert [bundle.module for bundle in bundles(mine)] == ["glaucolab", "my_wavelets"]
