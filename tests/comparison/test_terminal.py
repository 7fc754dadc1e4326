import json
import re

import pandas as pd

from tests.tiny import make_traces


def pair(rewrite, questions=40):
    rows = pd.DataFrame(make_traces(questions, group="plain")).assign(correct=True)
    return pd.concat([rows, rewrite(rows.assign(group="other"))])


def test_the_answer_is_accuracy_then_phrases_then_metrics_on_one_screen(printed):
    line = "\nThe professor would surely know."
    traces = pair(lambda rows: rows.assign(text=rows["text"] + line, correct=rows.index < 10))
    out = printed(traces)
    order = [
        "other against plain: paired on 40 questions, 40 traces against 40",
        "Lower accuracy: 25.0% against 100%, or -75.0 points (95% interval -",
        "professor",
        "More words",
    ]
    assert sorted(order, key=out.index) == order
    assert len(out.splitlines()) <= 24
    first = json.loads(printed(traces, "--json"))[0]
    assert "professor" in first["phrases"][0]["phrase"]
    assert [group["accuracy"] for group in first["groups"]] == [1, 0.25]


def test_an_unpaired_comparison_says_so(printed):
    out = printed(pair(lambda rows: rows.assign(question=rows["question"] + " Why?")[:25]))
    assert "unpaired, 25 traces against 40, on 25 questions against 40" in out


def test_a_side_that_is_often_cut_off_is_named_first_and_held_to_one_limit(printed):
    def cut(rows):
        lines = rows["text"].str.split("\n")
        return rows.assign(text=lines.str[:7].str.join("\n"), truncated=lines.str.len() > 7)

    traces = pair(cut)
    out = printed(traces)
    assert out.startswith(f"Many traces were cut off: {traces['truncated'].sum()} of 40 in other.")
    assert "Fewer words, but the shorter side was more often cut off" in out
    other, plain = map(
        float, re.search(r"where other was cut, .* (\S+) against (\S+)\.", out).groups()
    )
    assert abs(other - plain) < 0.05 * plain


def test_an_accuracy_that_cut_offs_lower_is_also_given_without_them(printed):
    out = printed(pair(lambda rows: rows.assign(truncated=rows.index < 9, correct=rows.index > 9)))
    assert "; but many attempts were cut off." in out
    assert "Of the wrong traces, 9 of 10 in other were cut off. On the 31 questions" in out
    assert "accuracy is 96.8% against 100.0%." in out


def test_thinking_against_whole_traces_is_called_that(printed):
    traces = pair(lambda rows: rows.assign(text="<think>" + rows["text"] + "</think>Done."))
    assert "No thinking is marked in plain, so it counts whole." in printed(traces)
    assert "No thinking is marked" not in printed(traces, "--part", "all")


def test_whole_traces_are_mentioned_where_they_tell_otherwise(printed, thinking_run):
    out = printed(thinking_run, "--metric", "mark")
    assert re.search(r"^mark +44.5 > 14.5 +\+30.0 \(\+30.0 to \+30.0\)", out, re.MULTILINE)
    assert re.search(r"Whole traces tell otherwise \(--part all\): words \S+ > ", out)
    assert re.search(r"^cycle_count +\S+ < \S+ .* Fewer revisits", out, re.MULTILINE)
    assert "In the thinking" not in printed(thinking_run, "--part", "all")


def test_only_trusted_metrics_are_named(printed):
    traces = pair(lambda rows: rows.assign(text=rows["text"] + "\nSo the answer is 4." * 3))
    rows = pd.DataFrame(json.loads(printed(traces, "--json"))).query("control == 'none'")
    assert rows.set_index("metric")["verdict"]["conclude_share"] == "higher"
    assert "conclude" not in printed(traces)


def test_many_groups_get_a_line_each(printed):
    names = [f"a-long-name-of-a-model-{letter}-on-gsm8k" for letter in "pqrstu"]
    rows = [
        row for at, name in enumerate(names) for row in make_traces(12, 4 + 4 * at, at, group=name)
    ]
    out = printed(pd.DataFrame(rows))
    assert "Each against p: paired on 12 questions" in out
    assert all(
        re.search(rf"^{name} +\S+% [~<>] \S+% +\S+ [~>] ", out, re.MULTILINE) for name in "qrstu"
    )


def test_a_part_that_one_side_lacks_is_undefined(printed, thinking_traces):
    traces = thinking_traces.assign(stopped=[number in (30, 31) for number in range(60)])
    assert re.search(
        r"^words +undefined", printed(traces, "--by", "stopped", "--part", "reply"), re.MULTILINE
    )


def test_a_few_long_traces_are_not_taken_for_a_habit(printed):
    def longer(every):
        tail = "".join(f"\nThen I add {number} more." for number in range(60))
        return lambda rows: rows.assign(
            text=rows["text"] + [tail * (n % every == 0) for n in rows.index]
        )

    assert "comes from the longest traces: the medians are" in printed(pair(longer(5), 100))
    assert "medians" not in printed(pair(longer(1), 100))


def test_a_column_has_its_row_though_a_runs_metric_has_its_name(printed):
    traces = pair(lambda rows: rows.assign(tokens=20)).fillna({"tokens": 10})
    assert re.search(r"tokens +20.0 > 10.0", printed(traces, "--metric", "tokens"))
