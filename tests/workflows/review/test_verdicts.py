import json
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context

import pytest

from glaucolab._core.errors import UserError
from glaucolab.workflows.review.verdicts import LOG_NAME, Verdict, VerdictLog


def verdict(image="a.jpg", grade="glaucoma", **more):
    facts = {"grader": "Zoë", "digest": "0", "label": "normal", "blind": True}
    return Verdict(image=image, grade=grade, **facts | more)


def grades(path):
    return {image: v.grade for (image, _), v in VerdictLog(path).read().standing.items()}


@pytest.fixture
def log(tmp_path):
    return VerdictLog(tmp_path / LOG_NAME)


def test_undoing_adds_a_line_and_brings_back_the_verdict_before(log):
    log.add(first := verdict(remark="two\nlines\u2028and more"))
    log.add(second := verdict(grade="ungradable"), replaces=first.id)
    before = log.path.read_bytes()
    assert grades(log.path) == {"a.jpg": "ungradable"}
    log.undo(second.id, "Ann")
    assert list(log.read().standing.values()) == [first]
    assert log.path.read_bytes().startswith(before)
    log.undo(first.id, "Ann")
    assert (grades(log.path), log.read().damaged) == ({}, 0)


def test_a_line_that_a_kill_cut_short_spoils_no_other(log):
    log.add(verdict("a.jpg"))
    start = log.path.stat().st_size
    log.add(verdict("b.jpg"))
    whole = log.path.read_bytes()
    for length in 3, 40, start + 1, start + 50, len(whole) - 2:
        log.path.write_bytes(whole[:length])
        VerdictLog(log.path).add(verdict("c.jpg"))
        assert set(grades(log.path)) == ({"a.jpg", "c.jpg"} if length > start else {"c.jpg"})
        assert log.read().damaged == 1


def test_a_second_tab_does_not_replace_what_it_has_not_seen(log):
    log.add(verdict())
    with pytest.raises(UserError, match="Zoë has meanwhile graded this image as glaucoma"):
        VerdictLog(log.path).add(verdict(grade="normal"))
    assert grades(log.path) == {"a.jpg": "glaucoma"}


def test_a_log_that_another_program_has_saved_again_is_read_and_added_to(log):
    for image in "abc":
        log.add(verdict(image))
    a, b, c = map(json.loads, log.path.read_text().splitlines())
    entries = a | {"checked": 1}, b, c | {"blind": "false"}
    lines = (json.dumps(e, sort_keys=True, separators=",:", ensure_ascii=False) for e in entries)
    log.path.write_text("\r\n".join(lines), "utf-8-sig")
    VerdictLog(log.path).add(verdict("d"))
    assert (set(grades(log.path)), log.read().damaged) == (set("abd"), 1)


def test_no_other_file_is_written_to(tmp_path):
    for name, text in {"labels.csv": "", "notes.jsonl": '{"id": "mine"}\n'}.items():
        (tmp_path / name).write_text(text)
        with pytest.raises(UserError, match="is not a log of verdicts"):
            VerdictLog(tmp_path / name)


def grade_all(path):
    log, saved = VerdictLog(path), 0
    for number in range(40):
        with suppress(UserError):
            log.add(verdict(f"{number}.jpg", remark="x" * 2000))
            saved += 1
    return saved


@pytest.mark.system
def test_processes_that_grade_at_once_save_each_image_once(log):
    with ProcessPoolExecutor(3, get_context("fork")) as pool:
        assert sum(pool.map(grade_all, [log.path] * 3)) == 40
    assert (len(log.read().verdicts), len(grades(log.path)), log.read().damaged) == (40, 40, 0)
