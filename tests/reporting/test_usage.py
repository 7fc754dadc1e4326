"""The views of nodes and of kinds."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import cotgraph
from tests.reporting.browser import address_of, card, data_of, follow, listed, selected_step

DOUBT, SUM, ANSWER = "Wait, maybe that is wrong.", "So 3 + 4 = 7.", "The answer is 7."
TOPIC, FORMULA = "Blake runs yards, and Kelly too.", r"**\[ \frac{12}{4} \times 55 \]**"


@pytest.fixture(scope="module")
def habits(tmp_path_factory, tiny_model):
    """Every trace of one group doubts, and a single one has more steps on its topic than that."""
    opening = "First I read the question again."
    texts = {
        "plain": [opening, SUM, FORMULA, ANSWER],
        "careful": [opening, DOUBT, SUM, DOUBT, FORMULA, DOUBT, ANSWER],
    }
    rows = [
        {"group": group, "question": f"Question {number}", "text": "\n".join(lines)}
        for group, lines in texts.items()
        for number in range(20)
    ]
    rows[-1]["text"] += f"\n{TOPIC}" * 90
    out = tmp_path_factory.mktemp("runs") / "habits"
    return cotgraph.analyze(pd.DataFrame(rows), out=out, model=tiny_model, depth=0, k=6)


def test_one_trace_is_not_a_groups_habit(visit, habits):
    usage = habits.node_usage().query("group == 'careful'").set_index("central_step")
    assert usage["steps"][TOPIC] > usage["steps"][DOUBT]
    assert usage["step_share"][TOPIC] < usage["step_share"][DOUBT] / 5
    assert usage["traces"][[TOPIC, DOUBT]].tolist() == [1, 20]
    assert usage["p_value"][DOUBT] < 0.001 < 0.5 < usage["p_value"][TOPIC]

    rows = card(visit(habits.report, "view=nodes"), "Nodes that careful uses more").locator(
        "tbody tr"
    )
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text(f"{DOUBT}{usage['step_share'][DOUBT]:.1%} / 0.0%in 20 / 0 traces")


@pytest.mark.parametrize(
    ("title", "group"), [("careful uses", "careful"), ("plain makes", "plain")]
)
def test_an_example_and_its_list_are_of_the_group_that_does_it_more(visit, habits, title, group):
    page = visit(habits.report, "view=nodes")
    example = card(page, f"that {title} more").get_by_role("link").first
    nodes = [int(text.strip("→ ")) for text in example.locator(".quiet").all_inner_texts()]
    follow(example)
    step, trace = selected_step(page), address_of(page)["trace"]
    assert set(habits.traces.set_index("trace_id")["group"][[trace, *listed(page)]]) == {group}
    assert habits.path(trace)["node"][step + 1 - len(nodes) : step + 1].tolist() == nodes


def test_a_node_is_named_by_its_words_or_its_central_step_with_no_markup(habits):
    names = habits.node_usage().set_index("central_step")["name"].to_dict()
    assert names[FORMULA] == "“12/4 × 55”"
    assert re.fullmatch(r"((wait|maybe|wrong)(, )?){3}", names[DOUBT])


def test_revisits_that_are_all_doubts_are_found(habits):
    data = data_of(habits.report)
    doubt = [kind["name"] for kind in data["kinds"]].index("doubt")
    (landings,) = data["kindUsage"]["all"][1]["landings"]
    assert (landings["revisits"][doubt], landings["questions"]) == (1, 20)
    assert landings["firstVisits"][doubt] == pytest.approx(1 / 4, abs=0.01)
    assert 0.7 < landings["low"][doubt] < landings["high"][doubt] < 0.8


def test_the_kinds_view_shows_what_follows_what_with_traces_weighed_equally(visit, run):
    sentences = run.sentences.merge(run.traces.query("group == 'thinker'")[["trace_id"]])
    sentences = sentences.query("part == 'thinking'")
    kinds = sentences["kind"].mask(sentences["repeated"])
    following = kinds.groupby(sentences["trace_id"]).shift(-1)[kinds == "doubt"].dropna()
    shares = pd.crosstab(sentences["trace_id"], following, normalize="index")
    page = visit(run.report, "view=kinds")
    row = card(page, "What follows what in thinker").locator("tbody tr", has_text="doubt")
    expect(row.locator("td").last).to_have_text(str(len(shares)))
    cell = row.locator("td").nth(kinds.cat.categories.get_loc(shares.mean().idxmax()))
    expect(cell).to_have_text(f"{shares.mean().max():.0%}")
    expect(card(page, "Where the revisits of thinker land").locator("tbody tr")).to_have_count(7)
