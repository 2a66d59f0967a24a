import numpy as np
import pytest

from glaucolab.data.shortcuts import column_facts, find_shortcut

LABELS = np.arange(120) % 2
SINGLES = np.arange(120)


@pytest.mark.parametrize(
    "values",
    [
        pytest.param([["Topcon", "Zeiss"][label] for label in LABELS], id="categories"),
        pytest.param([str(5 + i + 500 * label) for i, label in enumerate(LABELS)], id="numbers"),
        pytest.param([["", "inf"][label] for label in LABELS], id="oddities"),
    ],
)
def test_a_column_that_tells_the_label_is_notable(values):
    shortcut = find_shortcut(column_facts(values), LABELS, SINGLES)
    assert shortcut.auc > 0.95
    assert shortcut.is_notable


def test_constant_facts_score_one_half():
    assert find_shortcut(np.ones((120, 4)), LABELS, SINGLES).auc == 0.5


def test_recognising_a_patient_is_no_shortcut():
    patients = SINGLES // 6
    facts = np.random.default_rng(0).random((20, 4))[patients]
    assert find_shortcut(facts, patients % 2, SINGLES).is_notable
    assert not find_shortcut(facts, patients % 2, patients).is_notable


@pytest.mark.parametrize("cases", [0, 4])
def test_too_few_cases_give_no_figure(cases):
    assert find_shortcut(SINGLES[:, None], (cases > SINGLES).astype(int), SINGLES) is None
