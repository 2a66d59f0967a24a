from collections import Counter

import pytest

from glaucolab.data.subgroups import banded


def test_a_measurement_is_cut_into_quartiles():
    ages = ["unknown", *(str(age) for age in range(41, 81))]
    quartiles = dict.fromkeys(["41 to 50", "51 to 60", "61 to 70", "71 to 80"], 10)
    assert Counter(banded(ages)) == {"unknown": 1, **quartiles}


def test_a_decimal_comma_is_a_decimal_point():
    ratios = [f"0.{number}" for number in range(30, 70, 3)]
    assert banded([ratio.replace(".", ",") for ratio in ratios]) == banded(ratios) != ratios


@pytest.mark.parametrize("values", [["F", "M"], ["0.3", "0.7"], [str(n) for n in range(1, 30)], []])
def test_categories_grades_and_the_codes_of_sites_stay(values):
    assert banded(values) == values
