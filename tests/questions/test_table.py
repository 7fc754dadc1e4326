import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

import cotgraph
from cotgraph import CotgraphError
from cotgraph.cli import main
from tests.tiny import write_jsonl


def attempts(question, group, answers, gold=12):
    return [
        {
            "question": question,
            "group": group,
            "text": f"There are 3 boxes of 4 pens.\nSo 3 * {n / 3:g} = {n}.\nThe answer is {n}.",
            "gold": str(gold),
            "correct": n == gold,
        }
        for n in answers
    ]


ROWS = [
    *attempts("Falls?", "base", [12] * 12),
    *attempts("Falls?", "tuned", [15] * 10 + [18, 12]),
    *attempts("Slips?", "base", [12]),
    *attempts("Slips?", "tuned", [15]),
    *attempts("Rises?", "base", [15, 15, 18, 12]),
    *attempts("Rises?", "tuned", [12] * 4),
    *attempts("Bad gold?", "base", [12] * 3, gold=21),
    *attempts("Bad gold?", "tuned", [12] * 3, gold=21),
]


def printed(capsys, *arguments):
    main(["questions", *map(str, arguments)])
    return capsys.readouterr().out


def test_a_question_that_fails_only_by_being_cut_off_says_so_and_has_no_answer(capsys, tmp_path):
    texts = {
        "Cut?": "Three fours are 12. The answer is 12. Let me see if",
        "Loops?": "Let me add the boxes once more to be sure of it.\n" * 200 + "Let me",
        "Errs?": "Three fours are 15.</think>The answer is 15.",
        **{f"Fine {n}?": "Three fours are 12.</think>The answer is 12." for n in range(3)},
    }
    rows = [row for question in texts for row in attempts(question, "base", [12])]
    rows += [{"question": q, "group": "tuned", "text": t, "gold": "12"} for q, t in texts.items()]
    file = write_jsonl(tmp_path / "traces.jsonl", rows)
    out = printed(capsys, file)
    assert "3 of 6 questions" in out
    assert "On 1 of them, tuned was only cut off, with no loop." in out
    assert out.index("Errs?") < out.index("cut off, 0/1") < out.index("Cut?")
    assert cotgraph.by_question(file, question="Cut?")["answers"].tolist() == [{"12": 1}, {}]


def test_each_question_and_group_has_its_answers_and_its_change():
    table = cotgraph.by_question(pd.DataFrame(ROWS)).set_index(["question", "group"])
    fallen = table.loc["Falls?", "tuned"]
    assert fallen["answers"] == {"15": 10, "18": 1, "12": 1}
    assert fallen[["attempts", "distinct_answers", "loops", "cut_off"]].tolist() == [12, 3, 0, 0]
    assert fallen[["accuracy", "agreement"]].tolist() == [1 / 12, 10 / 12]
    # Both lost all or nearly all, and one has the attempts to show it.
    changes = table.dropna(subset="change").sort_values("p_value").droplevel("group")["change"]
    assert list(changes.items()) == [("Falls?", "worse"), ("Rises?", "better"), ("Slips?", "worse")]
    exact = fisher_exact([[1, 3], [4, 0]]).pvalue
    assert table.loc[("Rises?", "tuned"), "p_value"] == pytest.approx(exact, abs=0.04)
    assert set(table[table["doubtful_gold"]].index.get_level_values(0)) == {"Bad gold?"}


def test_another_baseline_turns_the_changes_round():
    table = cotgraph.by_question(pd.DataFrame(ROWS), baseline="tuned", question="falls")
    assert table.set_index("group")["change"].dropna().to_dict() == {"base": "better"}
    with pytest.raises(CotgraphError, match="other is not one of: base, tuned"):
        cotgraph.by_question(pd.DataFrame(ROWS), baseline="other")


@pytest.mark.parametrize(("name", "message"), [("s?", "3 questions match"), ("Who", "No question")])
def test_a_name_must_fit_one_question(name, message):
    with pytest.raises(CotgraphError, match=message):
        cotgraph.by_question(pd.DataFrame(ROWS), question=name)


def test_over_training_every_step_counts():
    rights = {"Steady?": [8, 7, 6, 4, 3], "Last?": [6, 4, 7, 8, 1]}
    rows = [
        row
        for question, counts in rights.items()
        for step, count in zip([0, 50, 100, 500, 1000], counts, strict=True)
        for row in attempts(question, f"step-{step}", [12] * count + [15] * (8 - count))
    ]
    over_training, from_first = (
        cotgraph.by_question(pd.DataFrame(rows), **keywords).query("group == 'step-1000'")
        for keywords in ({}, {"baseline": 0})
    )
    assert over_training["change"].tolist() == ["worse", "worse"]
    assert over_training["p_value"].iloc[0] < 0.01 < over_training["p_value"].iloc[1]
    assert from_first["p_value"].min() > 0.01


def test_a_coin_is_rarely_called_a_change():
    rng = np.random.default_rng(0)
    rows = [
        row
        for number in range(200)
        for group in ("a", "b")
        for row in attempts(f"Number {number}?", group, rng.choice([12, 15], 6).tolist())
    ]
    assert (cotgraph.by_question(pd.DataFrame(rows))["p_value"] < 0.05).sum() <= 10


def test_with_no_labels_equal_answers_are_counted_together():
    texts = [r"So $\boxed{1,200}$.", "The answer is 1200.", "The answer is $1200.00.", r"\boxed{7}"]
    table = cotgraph.by_question(pd.DataFrame({"question": "How much?", "text": [*texts, ""]}))
    assert list(table["answers"][0].values()) == [3, 1]
    assert (table["attempts"][0], table["agreement"][0]) == (5, 0.6)
    assert table["accuracy"].isna().all()


def test_a_files_own_answers_are_taken_and_a_blank_stays_one():
    rows = pd.DataFrame(attempts("Q?", "a", [12, 12, 12])).assign(final_answer=["A", "B", ""])
    assert cotgraph.by_question(rows)["answers"][0] == {"A": 1, "B": 1}


def test_the_terminal_leads_with_what_got_worse_and_shows_the_line(capsys, tmp_path):
    path = write_jsonl(tmp_path / "attempts.jsonl", ROWS)
    lines = [" ".join(line.split()) for line in printed(capsys, path).splitlines()]
    assert lines[0] == "Worse from base to tuned: 2 of 4 questions, 1 beyond chance"
    assert lines[3].endswith("12/12 1/12 6.1e-05 Falls?")
    assert {"base 3 33% 33% 67%", "wrong: So 3 * 5 = 15.", "right: So 3 * 4 = 12."} <= set(lines)
    assert any(line.endswith("21 12 6/6 Bad gold?") for line in lines)
    assert "15 ×10" in printed(capsys, path, "--question", lines[3].split()[0])
    as_json = json.loads(printed(capsys, path, "--json"))
    assert [row["answers"] for row in as_json] == cotgraph.by_question(path)["answers"].tolist()


def test_one_unlabelled_group_shows_where_its_attempts_disagree(capsys, tmp_path):
    rows = [{"question": row["question"], "text": row["text"]} for row in ROWS]
    path = write_jsonl(tmp_path / "attempts.jsonl", rows)
    assert printed(capsys, path).startswith("The attempts disagree on 3 of 4 questions")
    assert "12 ×5, 15 ×2, 18 ×1" in printed(capsys, path, "--question", "Rises")


def test_files_need_no_torch(tmp_path):
    path = write_jsonl(tmp_path / "attempts.jsonl", ROWS)
    program = (
        "import sys, cotgraph, cotgraph.cli; cotgraph.cli.main(['questions', sys.argv[1]]); "
        "cotgraph.select(sys.argv[1], 2); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, path], check=True, capture_output=True)


def test_the_terminal_hides_no_question_and_says_when_the_reply_spoils_the_thinking(
    capsys, tmp_path
):
    thinking = "<think>\nSo 3 * 4 = 12.\n</think>\n"
    replies = {"base": "The answer is 12.", "tuned": "So 3 * 5 = 15.\nThe answer is 15."}
    rows = [
        {"group": group, "question": f"Box {letter}?", "text": thinking + reply, "gold": "12"}
        for group, reply in replies.items()
        for letter in "ABCDEFG" * 2
    ]
    out = printed(capsys, write_jsonl(tmp_path / "attempts.jsonl", rows))
    assert "And 2 more" in out
    assert "forks here, after its thinking" in out


def test_a_graded_file_leaves_the_answers_of_an_ungraded_one_to_its_text():
    graded = cotgraph.grade(pd.DataFrame(attempts("Pens?", "graded", [12, 15, 12])))
    table = cotgraph.by_question(graded, pd.DataFrame(attempts("Pens?", "raw", [12, 18])))
    assert table["answers"].tolist() == [{"12": 2, "15": 1}, {"12": 1, "18": 1}]


@pytest.mark.parametrize(
    ("others", "asked", "answers"),
    [
        (
            [{"text": "Some work.\n</think>\nThe answer is 12.", "truncated": False}] * 2,
            {"text": "So it is \\boxed{7}.\nWait, that cannot be, since", "truncated": True},
            {},
        ),
        (
            [{"text": "Let me see.", "final_answer": answer} for answer in ("1", "2")],
            {"text": "Twelve pens, in 3 boxes.", "final_answer": "12"},
            {"12": 2},
        ),
    ],
)
def test_a_question_has_the_same_answers_when_it_is_asked_for_alone(others, asked, answers):
    rows = [row | {"question": "Other?"} for row in others] + [asked | {"question": "Pens?"}] * 2
    for keywords in ({}, {"question": "Pens?"}):
        assert cotgraph.by_question(pd.DataFrame(rows), **keywords)["answers"].iloc[-1] == answers


def test_json_keeps_a_small_p_value(tmp_path, capsys):
    rows = attempts("Falls?", "base", [12] * 26) + attempts("Falls?", "tuned", [15] * 26)
    file = write_jsonl(tmp_path / "traces.jsonl", rows)
    p_value = cotgraph.by_question(file)["p_value"].iloc[-1]
    assert p_value < 1e-10
    shown = json.loads(printed(capsys, file, "--json"))[-1]["p_value"]
    assert shown == pytest.approx(p_value, rel=1e-3, abs=0)
