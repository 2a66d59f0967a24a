import csv
import io

import pandas as pd
from hypothesis import example, given
from hypothesis import strategies as st

from glaucolab.report.csv_text import from_csv, to_csv

NAMES = st.text("=+-@'\",\t\r\n 07.aé眼", min_size=1, max_size=6)


def test_formulas_stay_text_and_negative_numbers_stay_numbers():
    table = pd.DataFrame({"=name": ["=1+1.jpg", "-2+3", "@a", "-0.5"], "kappa": -0.25})
    rows = list(csv.reader(io.StringIO(to_csv(table))))
    assert [name for name, _ in rows] == ["'=name", "'=1+1.jpg", "'-2+3", "'@a", "-0.5"]
    assert rows[1][1] == "-0.25"


@given(st.lists(st.tuples(NAMES, st.integers(-9, 9), st.floats(allow_infinity=False)), min_size=1))
@example([("007", 1, 0.1 + 0.2)])
@example([("NA", 1, 1e-300), ("null", 0, -1.0), ("'a", 0, 0.0), ("a\r=1", 0, 0.0), (" ", 0, 0.0)])
def test_a_frame_comes_back_exactly(rows):
    table = pd.DataFrame(rows, columns=["image", "label", "probability"])
    pd.testing.assert_frame_equal(from_csv(to_csv(table)), table, check_exact=True)


def test_whole_numbers_with_gaps_stay_whole():
    table = pd.DataFrame({"image": ["a", "b"], "prediction": pd.array([1, None], "Int64")})
    assert to_csv(table) == "image,prediction\na,1\nb,\n"
