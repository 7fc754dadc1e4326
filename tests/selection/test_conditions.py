import pandas as pd
import pytest

from cotgraph import CotgraphError
from cotgraph.selection.conditions import Where

TABLE = pd.DataFrame(
    {
        "words": [10, 200, 3000],
        "share": [0.1, None, 0.9],
        "has_loop": [False, False, True],
        "correct": [True, None, False],
        "group": ["a", "b", "c`d`"],
        "gold": ["12", "x", "7"],
        "my score": [1, 0, 1],
    }
)


@pytest.mark.parametrize(
    ("expression", "passing"),
    [
        ("not has_loop and share < 0.3", [0]),
        ("share < 0.3 or share is None", [0, 1]),
        ("not share > 0.3", [0]),
        ("share > 0.3 or words == 200", [1, 2]),
        ("10 < words <= 3e3", [1, 2]),
        ("words * (1 - share) > 100", [2]),
        ("share > -1 and\nshare != null", [0, 2]),
        ("correct", [0]),
        ("correct == false", [2]),
        ("has_loop is False", [0, 1]),
        ("correct is not True", [1, 2]),
        ("group in ['a', \"c`d`\"]", [0, 2]),
        ("group not in ('a',)", [1, 2]),
        ("gold > 10", [0]),
        ("`my score`", [0, 2]),
        ("“a” == group or words ≥ 3000", [0, 2]),
    ],
)
def test_an_expression_compares_columns(expression, passing):
    verdicts = Where(expression).verdicts(TABLE)
    assert TABLE.index[verdicts.fillna(False).all(axis=1)].tolist() == passing


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("wrods < 3", "Did you mean words.* There are: words, share"),
        ("group == a", "needs quotes"),
        ("words = 3", "cannot be read"),
        ("group == '\ud800'", "character 11 is not valid text"),
        ("`\udcff` > 1", "not valid text"),
        ("", "cannot be read"),
        ("words > 1) or (words", "cannot be read"),
        ("(" * 900 + "words" + ")" * 900, "cannot be read"),
        ("-" * 1500 + "words > 0", "cannot be read"),
        ("words > 1,000", "not allowed"),
        ("len(group) > 1", "not allowed"),
        ("words.real > 1", "not allowed"),
        ("group[0] == 'a'", "not allowed"),
        ("9 ** 9 ** 9 > words", "not allowed"),
        ("[x for x in group]", "not allowed"),
        ("words", "not true or false"),
        ("words > 'many'", "is text"),
        ("group * 9 == 1", "is text"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_anything_else_is_refused(expression, message):
    with pytest.raises(CotgraphError, match=message):
        Where(expression).verdicts(TABLE)
