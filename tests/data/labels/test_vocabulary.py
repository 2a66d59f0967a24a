import pytest

from glaucolab.data.labels.vocabulary import Meaning, Vocabulary
from glaucolab.data.source import DataSource

NORMAL, GLAUCOMA, IGNORED = Meaning
GLOBS = {"positive": "*glaucoma*", "ignore": ["*suspect*", "*quality*"], "negative": "*"}


@pytest.mark.parametrize(
    ("keys", "text", "expected"),
    [
        (GLOBS, "dry macular degeneration, Glaucoma", GLAUCOMA),
        (GLOBS, "suspected glaucoma", IGNORED),
        (GLOBS, "low image quality\uff0cglaucoma", IGNORED),
        (GLOBS, "cataract", NORMAL),
        (GLOBS, "cataract; no glaucoma", NORMAL),
        (GLOBS, "No glaucoma.", NORMAL),
        (GLOBS, "no signs of glaucoma", None),
        (GLOBS, "glaucoma ruled out", None),
        (GLOBS | {"negative": ["*", "no signs*"]}, "no signs of glaucoma", NORMAL),
        (GLOBS, "", None),
        (GLOBS, "N/A", None),
        (GLOBS, "none", NORMAL),
        ({"positive": "NTG", "negative": "*"}, "POAG", None),
        ({"negative": "*"}, "open-angle glaucoma", None),
        ({"positive": "glaucoma", "negative": "*"}, "drusen\uff0cglaucoma", GLAUCOMA),
        ({"positive": "g*", "negative": "*a"}, "glaucoma", GLAUCOMA),
        ({"positive": "[2-4]", "negative": "*"}, "3.0", GLAUCOMA),
        ({"positive": "[2-4]", "negative": "*"}, "1", NORMAL),
        ({"negative": "*"}, "drusen, glaucoma", GLAUCOMA),
        ({"negative": "*"}, "1", GLAUCOMA),
        ({"ignore": "?"}, "1", GLAUCOMA),
        ({"ignore": "0"}, "1,0", GLAUCOMA),
        ({}, "drusen, glaucoma", None),
    ],
)
def test_ignore_wins_then_positive(keys, text, expected):
    assert Vocabulary(DataSource(**keys)).meaning(text) is expected
