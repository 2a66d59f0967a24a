"""A file that the user names is replaced only if it is that command's own earlier output."""

import os
import shutil
import stat
from pathlib import Path

import pytest

from glaucolab._core.errors import UserError
from glaucolab.workflows.models.predicting import HEADINGS
from glaucolab.workflows.output import Output, OutputFolder, table_of

EARLIER = "a,b\n1,2\n"
OURS = table_of(["a", "b"])


@pytest.fixture
def file(tmp_path):
    (tmp_path / "scores.csv").write_text(EARLIER)
    return tmp_path / "scores.csv"


@pytest.fixture(params=["write", "stream"])
def put(request):
    """Either way of writing."""
    if request.param == "write":
        return lambda path, text: Output(path, OURS).write(text)
    return lambda path, text: Output(path, OURS).stream(text.splitlines(keepends=True))


def test_no_command_destroys_a_photograph_the_sheet_or_the_store(lab, tmp_path):
    photos = sorted(shutil.copytree(lab.eyes / "normal", tmp_path / "photos").iterdir())
    Path("Labels.csv").write_text("image,label\na.jpg,1\n")
    Path("page.html").write_text("<!doctype html><title>Audit of my clinic</title>")
    Path("link.csv").symlink_to(photos[1])
    # There is no model and no run yet, so the refusal comes before any work.
    commands = [("predict", *photos[1:], "--out"), ("compare", "--html"), ("audit", "x", "--html")]
    for name in photos[0], "Labels.csv", "mlruns/mlflow.db", "page.html", "link.csv":
        before = Path(name).read_bytes()
        for command in commands:
            with pytest.raises(UserError, match="left alone"):
                lab(*command, name)
        assert Path(name).read_bytes() == before


def test_a_page_is_replaced_by_the_command_that_made_it_and_by_no_other(lab):
    lab.first_run()
    commands = {"audit.html": ("audit", lab.eyes), "report.html": ("compare",)}
    for name, command in commands.items():
        lab(*command, "--html", name)
        first = Path(name).stat().st_ino
        lab(*command, "--html", name)
        assert Path(name).stat().st_ino != first
    for name, command in zip(reversed(commands), commands.values(), strict=True):
        with pytest.raises(UserError, match="left alone"):
            lab(*command, "--html", name)


@pytest.mark.parametrize(
    "content", [b"a,b,mine\n1,2,3\n", b"a,b\n1,2,a remark\n", b"a\n1\n", b"\n", b"\xff\xd8", b"\0"]
)
def test_a_table_that_the_user_has_added_to_is_no_longer_ours(file, content):
    file.write_bytes(content)
    with pytest.raises(UserError, match="left alone"):
        Output(file, OURS)


@pytest.mark.parametrize("earlier", [EARLIER, ""])
def test_a_link_and_the_permissions_are_kept(file, put, earlier):
    file.write_text(earlier)
    file.chmod(0o600)
    (link := file.with_name("latest.csv")).symlink_to(file)
    put(link, "a,b\n3,4\n")
    assert link.is_symlink()
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("a,b\n3,4\n", 0o600)
    assert set(file.parent.iterdir()) == {file, link}


def test_devices_and_open_streams_are_written_to_and_never_replaced(put, capfd):
    put(Path("/dev/stdout"), EARLIER)
    assert capfd.readouterr().out == EARLIER
    reading, writing = os.pipe()
    put(Path(f"/dev/fd/{writing}"), EARLIER)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        assert pipe.read() == EARLIER


def test_a_missing_folder_is_named_before_the_work(tmp_path):
    with pytest.raises(UserError, match="no folder"):
        Output(tmp_path / "nowhere/scores.csv", OURS)


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(file):
    with pytest.raises(UnicodeError):
        Output(file, OURS).write("a,b\n\udcff")
    assert (file.read_text(), list(file.parent.iterdir())) == (EARLIER, [file])


def test_an_interrupted_stream_keeps_its_rows_and_the_earlier_file(file):
    partial = file.with_name("scores.partial.csv")

    def pieces():
        yield "a,b\n3,4\n"
        assert partial.read_text() == "a,b\n3,4\n"  # what a kill would leave
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt, match=r"so far are in .*scores\.partial\.csv"):
        Output(file, OURS).stream(pieces())
    assert (file.read_text(), partial.read_text()) == (EARLIER, "a,b\n3,4\n")

    Output(file, OURS).stream(["a,b\n", "5,6\n"])
    assert (file.read_text(), partial.exists()) == ("a,b\n5,6\n", False)


def test_a_users_file_under_the_partial_name_is_left_alone(file):
    file.with_name("scores.partial.csv").write_text("mine")
    with pytest.raises(UserError, match=r"partial\.csv exists"):
        Output(file, OURS).stream([EARLIER])


def test_an_edit_during_the_work_is_not_lost(file):
    def pieces():
        yield EARLIER
        file.write_text("a,b,mine\n")

    with pytest.raises(UserError, match="left alone"):
        Output(file, OURS).stream(pieces())
    assert file.read_text() == "a,b,mine\n"


def test_two_commands_at_once_do_not_mix_their_rows(file):
    def pieces():
        yield "a,b\n3,4\n"
        Output(file, OURS).stream(["a,b\n5,6\n"])
        yield "7,8\n"

    with pytest.raises(UserError, match="Another command"):
        Output(file, OURS).stream(pieces())
    assert file.read_text() == "a,b\n5,6\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [(",ok,", ",checked by Dr X,"), (",0.9,1,", ",0.9,0,"), ("\nb.jpg", "\nSee me.\nb.jpg")],
)
def test_scores_that_were_edited_are_left_alone(lab, old, new):
    rows = ["a.jpg,0.9,1,ok,1,1,1,0.5,m,left,1,0.7,0", "b.jpg,,,not a fundus image,,,,0.5,m,,,,"]
    scores = "\n".join([",".join(HEADINGS), *rows, ""])
    for text, message in ((scores, "no model"), (scores.replace(old, new), "left alone")):
        Path("scores.csv").write_text(text)
        with pytest.raises(UserError, match=message):
            lab("predict", lab.eyes, "--out", "scores.csv")


def held(folder):
    return {p.relative_to(folder).as_posix(): p.read_text() for p in folder.rglob("*.txt")}


def test_a_folder_replaces_and_removes_only_its_own_unedited_files(tmp_path):
    OutputFolder(tmp_path).write({"a.txt": "1", "in/b.txt": "1", "in/c.txt": "1", "in/d.txt": "1"})
    (tmp_path / "in/d.txt").write_text("edited")
    (tmp_path / "mine.txt").write_text("mine")
    OutputFolder(tmp_path).write({"a.txt": "2", "in/b.txt": b"2"})
    after = {"a.txt": "2", "in/b.txt": "2", "in/d.txt": "edited", "mine.txt": "mine"}
    assert held(tmp_path) == after
    for name in "in/d.txt", "mine.txt", "mine.txt/e.txt":
        with pytest.raises(UserError, match="left alone"):
            OutputFolder(tmp_path).write({"a.txt": "3", "new/f.txt": "3", name: "3"})
        assert held(tmp_path) == after


def test_a_folder_refuses_a_file_and_a_strangers_checksums(tmp_path):
    (tmp_path / "checksums.csv").write_text("file,md5\n")
    for place in tmp_path, tmp_path / "checksums.csv":
        with pytest.raises(UserError, match="Name another"):
            OutputFolder(place)


def test_a_folder_that_was_interrupted_is_still_ours(tmp_path, monkeypatch):
    OutputFolder(tmp_path).write({"a.txt": "1", "b.txt": "1"})
    write = Output.write

    def stop_at_b(output, content):
        if output.path.name == "b.txt":
            raise KeyboardInterrupt
        write(output, content)

    with monkeypatch.context() as patch:
        patch.setattr(Output, "write", stop_at_b)
        with pytest.raises(KeyboardInterrupt):
            OutputFolder(tmp_path).write({"a.txt": "2", "b.txt": "2"})
    assert held(tmp_path) == {"a.txt": "2", "b.txt": "1"}
    OutputFolder(tmp_path).write({"a.txt": "3", "b.txt": "3"})
    assert held(tmp_path) == {"a.txt": "3", "b.txt": "3"}
