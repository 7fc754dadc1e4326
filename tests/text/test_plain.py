import pytest

from cotgraph.text.plain import plainly


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        (r"### So \( \frac{a + b}{2} \leq \sqrt{x^{n+1}} \)", "So (a + b)/2 ≤ √(x^(n+1))"),
        (r"\[ \boxed{\dfrac{\text{cost}}{12}} \]", "cost/12"),
        (r"- **Total:** \$1{,}200, or 50\% at $180^\circ$", "Total: $1,200, or 50% at 180°"),
        ("It costs $5 and then $10, so <<5+10=15>>15.", "It costs $5 and then $10, so 15."),
        (r"x &= \left( 2 \cdot 3 \right) \\", "x = ( 2 · 3 )"),
        ("-4 + 9 for Tom & Ann", "-4 + 9 for Tom & Ann"),
        (r"\frac{1}{2}x", "(1/2)x"),
        ("</think>", "</think>"),
    ],
)
def test_markup_goes_and_the_meaning_stays(written, plain):
    assert plainly(written, 60) == plain
