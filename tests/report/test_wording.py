import pytest

from glaucolab.report.wording import markdown_text


@pytest.mark.parametrize(
    ("words", "written"),
    [
        ("random_forest", "random_forest"),
        ("__bold__", r"\_\_bold\_\_"),
        ("$x$ ~~y~~ *z*", r"\$x\$ \~\~y\~\~ \*z\*"),
        ("a\n# b | <i>[c](d)", r"a \# b \| \<i\>\[c\](d)"),
    ],
)
def test_users_words_do_not_become_markdown(words, written):
    assert markdown_text(words) == written
