import shutil
import subprocess
import sys
from importlib.resources import files

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser

from glaucolab._core.errors import UserError
from glaucolab.cli import glaucolab
from glaucolab.workflows.training.overrides import as_typed, data_source


def glaucolab_process(*arguments, cwd, flags=()):
    command = [sys.executable, *flags, "-m", "glaucolab", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)


def test_help_imports_no_heavy_library(tmp_path):
    done = glaucolab_process("--help", cwd=tmp_path, flags=["-X", "importtime"])
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"mlflow", "numpy", "hydra"}


@pytest.mark.parametrize("command", sorted(glaucolab.commands.keys() - {"run"}))
def test_each_commands_help_shows_an_example(lab, command):
    assert f"  glaucolab {command} " in lab(command, "--help").partition("Example")[2]


def test_the_help_of_run_lists_every_option(lab, capsys):
    with pytest.raises(SystemExit):
        lab("run", "--help")
    rows = [line.replace(",", "").split() for line in capsys.readouterr().out.splitlines()]
    groups = rows[rows.index(["Groups:"]) + 1 :][:8]
    for group, *options in groups:
        present = [f.name for f in (files("glaucolab.conf") / group).iterdir() if f.is_file()]
        assert sorted(present) == sorted(f"{option}.yaml" for option in options)


def test_an_error_is_one_line_on_standard_error_and_leaves_nothing(tmp_path):
    done = glaucolab_process("run", "descriptor=lpb", cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert 'Did you mean "lbp"?' in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("descriptor=lbp,glcm chanel=red", 'Did you mean "channel"'),
        ("classifier=svm,xgb", "Valid: .*random_forest, svm, xgboost"),
        ("data.pth=x", 'Did you mean "data.path"'),
        ("descriptor.model.radios=2", 'Did you mean "descriptor.model.radius"'),
        ("+descriptor.model.radios=2", 'Did you mean "radius"'),
        ("+classifier.space.c={low:1,high:2}", 'no classifier parameter "c"'),
        ("classifier.space.C.low=0", "classifier.space.C: .*above 0"),
        ("classifier.model.C=1,abc", "C is 'abc'"),
        ("classifier.space.C.grid=5", "classifier.space.C: .*a list"),
        ("hydra.mode=RUN data.path=nowhere", "does not exist"),
        ("descriptor.model.method=unifrom", "uniform"),
        ("validation.folds=many", "validation.folds: .*Integer"),
        ("validation.folds=40", "too few patients for validation.folds=40"),
        ("validation.threshold=youden", "Choose from balanced, sensitivity, specificity, fixed"),
        ("optimizer.metric=f1", "Choose from auc, accuracy"),
        ("validation.inner_folds=1", "validation.inner_folds is 1"),
        ("framing.size=1", "framing.size"),
        ("experiment=quick,benchmark", "one at a time"),
        ("classifier.model.C=interval(1,2)", "List the values"),
        ("tracking.experiment=a,b", "one experiment"),
        ("data.path=nowhere", "nowhere.* does not exist"),
        ("data.include=glaucoma/*", "one class only"),
    ],
)
def test_a_mistake_fails_before_any_work_and_says_what_is_valid(lab, override, message):
    with pytest.raises(UserError, match=message):
        lab.run(*override.split())
    assert not lab.runs()
    assert not lab.runs("sweep")


def test_an_odd_path_works_as_typed_in_every_command(lab, tmp_path):
    odd = "Clínica (眼科), a=b [1] it's ${x} 100%?"
    shutil.copytree(lab.eyes, tmp_path / odd / "eyes")
    shutil.move(tmp_path / "mlruns", tmp_path / odd)
    lab.use_store(tmp_path / odd / "mlruns")
    run = lab.run("tracking.experiment=été (1)", data=f"{odd}/eyes")
    assert run.data.params["data.path"] == str(tmp_path / odd / "eyes")
    assert '"images": 60' in lab("audit", f"{odd}/eyes", "--format", "json")
    lab(
        "export",
        "--with-training-features",
        f"{odd}/model",
        "--model",
        f"runs:/{run.info.run_id}/model",
    )
    assert lab("predict", f"{odd}/eyes", "--model", f"{odd}/model").count("\n") == 61


@pytest.mark.parametrize(
    ("argument", "value"),
    [
        ("data.subgroups=sex,Camera type", ["sex", "Camera type"]),
        ("data.label_column=Label (final)", "Label (final)"),
        ("data.masks={stem}_disc.png", "{stem}_disc.png"),
        ("data.path=[a,b]", ["a", "b"]),
    ],
)
def test_values_of_data_keys(argument, value):
    assert OverridesParser.create().parse_override(as_typed(argument)).value() == value


def test_other_commands_check_their_data_keys():
    assert data_source("x", None, ["data.label_column=a,b"]).label_column == "a,b"
    with pytest.raises(UserError, match=r'Did you mean "data.include"'):
        data_source("x", None, ["data.includes=*.jpg"])
