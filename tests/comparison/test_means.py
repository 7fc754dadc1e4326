import pandas as pd
import pytest
from scipy import stats

from cotgraph.comparison.means import means_over_questions


def test_intervals_are_wilsons_for_shares_and_students_for_the_rest():
    table = pd.DataFrame(
        {"question_id": [*"aabcd"], "has_cycle": [1, 1, 1, 1, 1.0], "steps": [8, 12, 11, 15, 20.0]}
    )
    found = means_over_questions(table.assign(group="g"), ["has_cycle", "steps"]).loc["g"]
    wilson = stats.binomtest(4, 4).proportion_ci(method="wilson")
    student = stats.ttest_1samp([10, 11, 15, 20], 0).confidence_interval()
    assert found.tolist() == pytest.approx([1, *wilson, 14, *student])
