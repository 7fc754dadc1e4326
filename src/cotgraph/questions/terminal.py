"""The questions, for the terminal: which changed, which teach nothing, and where attempts fork."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import pandas as pd
from scipy.stats import hypergeom

from cotgraph.questions.forks import forks_of
from cotgraph.questions.graph import graph_of_attempts
from cotgraph.questions.table import Questions
from cotgraph.terminal import print_table, say
from cotgraph.text.plain import plainly
from cotgraph.wording import preview

SHOWN, FORKS_SHOWN, GROUPS_SHOWN = 5, 3, 6


def print_questions(questions: Questions) -> None:
    if questions.ids is not None:
        _print_one(questions)
        return
    changes = questions.changes
    for group in questions.groups:
        for _, rows in changes[changes["group"] == group].groupby("baseline"):
            _print_changes(questions, rows, "worse")
            _print_changes(questions, rows, "better")
    if len(signal := questions.signal):
        say("Questions that are all right or all wrong, and so give GRPO no signal", "bold")
        cells = (
            [group, f"{count:,.0f}", *(f"{share:.0%}" for share in (right, wrong, right + wrong))]
            for group, count, right, wrong in signal.to_numpy()
        )
        print_table(["group", "questions", "all right", "all wrong", "either"], cells)
        say("")
    if len(doubtful := questions.doubtful_golds.fillna("")):
        say(f"Doubtful golds, where nearly all agree on another answer: {len(doubtful):,}", "bold")
        cells = (
            [one, plainly(gold, 16), plainly(answer, 16), f"{agreeing}/{attempts}"]
            for one, answer, agreeing, attempts, gold, _ in doubtful.to_numpy()
        )
        _print_rows(questions, ["gold", "answer", "agreeing"], cells)
    worse = changes[changes["change"] == "worse"].drop_duplicates("question_id")
    to_read = worse[worse["question_id"].isin(_with_right_attempts(questions))].head(FORKS_SHOWN)
    for one, baseline, group in to_read[["question_id", "baseline", "group"]].to_numpy():
        _print_forks(questions, one, group, 1)
        _print_own_route(questions, one, baseline, group)
    if worse.empty:
        _print_divided(questions)
    say("Add --question ID for one question's answers, routes and forks.", "dim")


def _print_changes(questions: Questions, changes: pd.DataFrame, change: str) -> None:
    rows, groups = changes[changes["change"] == change], changes["groups"].iloc[0]
    sure = rows["clear"].sum()
    clear = f"{sure:,} beyond chance" if sure else "none beyond chance"
    counts = f"{len(rows):,} of {len(questions.texts):,} questions" + f", {clear}" * (len(rows) > 0)
    say(f"{change.capitalize()} from {groups[0]} to {groups[-1]}: {counts}", "bold")
    poorer = len(groups) - 1 if change == "worse" else 0
    if cut_off := rows["cut_off"].sum():
        say(f"On {cut_off:,} of them, {groups[poorer]} was only cut off, with no loop.", "yellow")
    shown = _spread_over(range(len(groups)))
    columns = rows[["question_id", "right", "labelled", "p_value", "cut_off"]].to_numpy()
    cells = (
        [
            one,
            *("cut off, " * (cut and at == poorer) + f"{right[at]}/{among[at]}" for at in shown),
            f"{p:.2g}",
        ]
        for one, right, among, p, cut in columns
    )
    _print_rows(questions, [*(groups[at] for at in shown), "p"], cells)


def _print_divided(questions: Questions) -> None:
    """With no change to show, the questions whose attempts agree least."""
    attempts = questions.attempts
    answers = attempts.groupby("question_id", sort=False)["answer"]
    agreement = answers.agg(lambda some: some.value_counts().max() / len(some))
    ids = agreement[(agreement < 1) & (answers.size() > 1)].sort_values(kind="stable").index
    if (answers.size() == 1).all():
        say("Each question has one attempt. Sample several, or name another group's file too.")
        return
    say(f"The attempts disagree on {len(ids):,} of {len(agreement):,} questions", "bold")
    cells = ([one, _counted(answers.get_group(one).value_counts())] for one in ids)
    _print_rows(questions, ["answers"], cells)
    mixed = ids.isin(attempts["question_id"][attempts["correct"] == 0])
    for one in ids[mixed & ids.isin(_with_right_attempts(questions))][:FORKS_SHOWN]:
        _print_forks(questions, one, None, 1)


def _with_right_attempts(questions: Questions) -> "pd.Index[Any]":
    """The questions with two or more. Beside a lone one, any other method looks like a fork."""
    right = questions.attempts.groupby("question_id")["correct"].sum()
    return right.index[right >= 2]


def _print_one(questions: Questions) -> None:
    table = questions.table
    one, question, gold = table[["question_id", "question", "gold"]].iloc[0]
    say(preview(question, 2000) + ("" if pd.isna(gold) else f"\nGold: {plainly(gold, 60)}") + "\n")
    cells = (
        [
            *(row["group"], str(row["attempts"]), f"{row['accuracy']:.0%}".replace("nan%", "–")),
            *(f"{row[name]:,.0f}" for name in ("words", "loops", "cut_off")),
            _counted(pd.Series(row["answers"])),
        ]
        for row in table.to_dict("records")
    )
    header = ["group", "attempts", "accuracy", "words", "loops", "cut off", "answers"]
    print_table(header, cells, last_is_prose=True)
    say("")
    if (questions.attempts["correct"] == 1).sum() == 1:
        say("Only one attempt is right, perhaps by luck, so a fork may be just another way.\n")
    _print_forks(questions, one, questions.groups[-1], SHOWN)
    graph = graph_of_attempts(questions.trace_set, questions.attempts)
    passing = graph.by_group
    groups = _spread_over(passing.columns)
    say("The attempts that pass through each node, and the share of them that end right", "bold")
    cells = (
        [
            *(str(passing[group][node] or "·") for group in groups),
            f"{values['share_right']:.0%}" if "share_right" in values else "–",
            "→ " * (values["role"] == "answer") + plainly(values["label"], 100),
        ]
        for node, values in graph.nodes(data=True)
    )
    print_table([*groups, "right", "node"], cells, labels=0, last_is_prose=True)


def _print_forks(questions: Questions, question_id: str, group: str | None, most: int) -> None:
    """One for each wrong answer, the commonest first, and those of `group` before the others."""
    attempts = questions.attempts_at(question_id)
    forks = forks_of(questions.trace_set, attempts).dropna(subset="start")
    forks = forks.assign(count=forks.groupby("answer", dropna=False)["group"].transform("size"))
    forks = forks.assign(asked=forks["group"] == group)
    forks = forks.sort_values(["asked", "count"], ascending=False, kind="stable")
    for row, fork in forks.drop_duplicates("answer").head(most).to_dict("index").items():
        answer = fork["answer"]
        ending = "gives no answer" if pd.isna(answer) else f"answers {plainly(answer, 20)}"
        where = f"{_short_id(question_id)}, {fork['group']}"
        here = "here, after its thinking" if _is_in_reply(questions, row, fork["start"]) else "here"
        say(f"{where}: an attempt that {ending} forks {here} ({fork['reason']})", "bold")
        say(f"  wrong: {plainly(fork['line'], 400)}\n  right: {plainly(fork['right_line'], 400)}\n")


def _is_in_reply(questions: Questions, trace: Any, start: int) -> bool:
    steps = questions.trace_set.steps.iloc[slice(*questions.trace_set.offsets[trace : trace + 2])]
    thinking = steps[steps["part"] == "thinking"]
    return bool(start >= thinking["end"].max())


def _print_own_route(questions: Questions, question_id: str, baseline: str, group: str) -> None:
    """The first nodes that more of the group's attempts pass through than chance would send."""
    graph = graph_of_attempts(questions.trace_set, questions.attempts_at(question_id))
    passing = graph.by_group.reindex(columns=[group, baseline], fill_value=0)
    both = passing.sum(axis=1)
    p_values = hypergeom.sf(passing[group] - 1, both[0], passing[group][0], both)
    own = passing.index[p_values < 0.05 / len(graph)]
    nodes = [node for node in own if graph.nodes[node]["role"] == "step"]
    for node in nodes[:FORKS_SHOWN]:
        counts = (f"{passing[one][node]}/{passing[one][0]} of {one}" for one in (group, baseline))
        say(f"  {' and '.join(counts)} pass through: {plainly(graph.nodes[node]['label'], 200)}")
    if nodes:
        say("")


def _print_rows(questions: Questions, header: list[str], rows: Iterator[list[str]]) -> None:
    """The first few. A row begins with its question's id, and the question is added."""
    cells = [
        [_short_id(one), *rest, plainly(questions.texts[one], 60)]
        for one, *rest in islice(rows, SHOWN)
    ]
    if cells:
        print_table(["id", *header, "question"], cells, last_is_prose=True)
    if more := sum(1 for _ in rows):
        say(f"And {more:,} more, which --json and the report have.", "dim")
    say("")


def _counted(counts: "pd.Series[int]") -> str:
    said = [f"{plainly(str(answer), 14)} ×{count}" for answer, count in counts.head(4).items()]
    return ", ".join(said + ["…"] * (len(counts) > len(said)))


def _spread_over(groups: Sequence[Any] | pd.Index) -> list[Any]:
    """Evenly spread, with the first and the last."""
    places = (round(at * (len(groups) - 1) / (GROUPS_SHOWN - 1)) for at in range(GROUPS_SHOWN))
    return [groups[at] for at in dict.fromkeys(places)]


def _short_id(question_id: str) -> str:
    """Half of one that cotgraph made. The user's own may differ only at their ends."""
    return question_id[:8] if re.fullmatch("[0-9a-f]{16}", question_id) else question_id
