import random
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cotgraph.text.loops import find_repetition
from cotgraph.text.repeats import RUN, Repeats
from cotgraph.text.watcher import LoopWatcher
from cotgraph.text.words import normalise


def prose(words, seed=0):
    """Text in which nothing repeats."""
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("abcdefghij", k=5)) for _ in range(words)) + ".\n"


def rows(template, count):
    return "".join(template.format(n=n, square=n * n) for n in range(1, count + 1))


OPENING = prose(100)
COPIES = {
    "one word": ("wait ", 600),
    "a sentence with a marker": ("So the answer is twelve.\n</think>\n", 90),
    "a hundred lines": ("".join(prose(8, seed) for seed in range(1, 101)), 4),
    "lines that differ by a number": (rows("Case {n} leaves a remainder of {square}.\n", 92), 5),
    "Chinese": ("等等，让我再检查一下这个结果。", 60),
    "Russian": ("Подождите, давайте проверим ещё раз. ", 100),
    "Thai": ("ลองตรวจสอบอีกครั้ง", 60),
}
LONG_ROW = "For n = {n} " + prose(30, 7)
COUNTING = {
    "bare numbers": rows("{n}, ", 3000),
    "a sentence": rows("Let me try {n}: its square is {square}, which is too small.\n", 400),
    "long wording": rows(LONG_ROW, 200),
    "Chinese": rows("再试试第{n}种情况，得到{square}，不对。", 400),
    "its numerals": rows("再试第{n}次。", 1200).translate(
        str.maketrans("0123456789", "〇一二三四五六七八九")
    ),
}
NO_LOOPS = {
    "prose": prose(3000),
    "a table": OPENING + rows("| {n} | {square} |\n", 300) + "So 17 fits.",
    "a table at the end": OPENING + rows("| {n} | {square} |\n", 300),
    "an enumeration": rows("{n}. Its square is {square}, so no.\n", 140) + "None works.",
    "one with long wording": rows(LONG_ROW, 40) + "None works.",
    "a reply that repeats the thinking": f"<think>\n{prose(700)}</think>\n{prose(700)}",
    "or what it drafted twice": f"<think>\n{prose(700) * 2}</think>\n{prose(700)}",
    "a passage quoted far apart": "".join(prose(600) + prose(900, n) for n in (1, 2, 3)),
    "a long number": "0." + "".join(random.Random(0).choices("0123456789", k=3000)),
    "a grid of zeros": OPENING + str([[0] * 30] * 30),
    "a maze": "".join(random.Random(0).choices("#.........", k=1600)) + " So go left.",
    "a list that ends the reply": OPENING + rows("{square}, ", 400) + "0.",
    "rows that differ by a name": "".join(prose(1, n) + prose(28) for n in range(1, 41)) + "Done.",
    "a third draft": "".join(prose(300) + prose(n, n) + prose(300, 9) for n in (1, 2, 3)) + "Done.",
    "a rule and a repeating decimal": "-" * 300 + "\n0." + "142857" * 50 + " So it repeats.",
    "indented code": "".join(" " * 48 + prose(3, seed) for seed in range(300)),
}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", []),
        (" Two  plus\ntwo, 2+2. ", ["Two", "plus", "two,", "2+2."]),
        ("<think>Hm.</think>**Yes**", ["Hm.", "**Yes**"]),
        ("共有12个。Yes 是", ["共", "有", "12", "个", "Yes", "是"]),
        ("half \ud83d an emoji", ["half", "\ud83d", "an", "emoji"]),
    ],
)
def test_words(text, words):
    starts = find_repetition(text).word_starts
    assert [text[at : at + len(word)] for at, word in zip(starts, words, strict=True)] == words


@pytest.mark.parametrize("name", COPIES)
@pytest.mark.parametrize("ending", ["", prose(50, 3)], ids=["to the end", "escaped"])
def test_a_loop_is_found_with_its_first_copy(name, ending):
    copy, copies = COPIES[name]
    text = OPENING + copy * copies + ending
    (loop,) = find_repetition(text).loops
    assert (loop.start, loop.copies) == (len(OPENING), copies)
    assert text[loop.start : loop.first_copy_end] == copy
    assert loop.end == len(text) - len(ending)


@pytest.mark.parametrize("copy", ["3", "ha", "x+", "!", "\n", "🙂 "])
def test_a_loop_within_one_word_or_none(copy):
    assert find_repetition(OPENING + copy * 900).loops


@pytest.mark.parametrize(("copy", "copies"), [("wait ", 100), ("Wait, let me check that. ", 20)])
def test_a_phrase_said_many_times_is_a_loop_though_it_is_short(copy, copies):
    (loop,) = find_repetition(OPENING + copy * copies + prose(50, 3)).loops
    assert (loop.start, loop.copies) == (len(OPENING), copies)


@given(st.lists(st.tuples(st.text("a1 .|\n三", max_size=9), st.integers(1, 700)), max_size=5))
@settings(derandomize=True, max_examples=60, deadline=None)
def test_loops_lie_in_order_within_any_text(pieces):
    text = "".join(piece * copies for piece, copies in pieces)
    places = [0]
    for loop in find_repetition(text).loops:
        assert loop.start < loop.first_copy_end <= loop.end
        places += [loop.start, loop.end]
    assert [*places, len(text)] == sorted([*places, len(text)])


@pytest.mark.parametrize("name", COUNTING)
def test_a_loop_may_count_upward(name):
    found = find_repetition((OPENING + COUNTING[name])[:-5])
    assert [loop.start for loop in found.loops] == [len(OPENING)]
    assert found.repeated.mean() > 0.9


@pytest.mark.parametrize("name", NO_LOOPS)
def test_what_comes_to_an_end_is_no_loop(name):
    assert not find_repetition(NO_LOOPS[name]).loops
    assert not LoopWatcher().feed(NO_LOOPS[name])


@pytest.mark.parametrize("name", COUNTING)
def test_the_alarm_on_counting_comes_within_two_thousand_tokens(name):
    watcher = LoopWatcher()
    assert watcher.feed(COUNTING[name])
    tokens = re.findall(
        r"[a-zA-Z]+|[\d〇一二三四五六七八九]+|\S", COUNTING[name][: watcher.alarm_at]
    )
    assert len(tokens) < 2000


def test_rows_that_calculate_get_more_patience_than_rows_that_only_count():
    rng = random.Random(0)
    verdicts = ("so no", "which is odd and so fails", "and {n} + {square} is too large")
    search = "".join(
        f"For {{n}} the square is {{square}}, {rng.choice(verdicts)}.\n".format(n=n, square=n * n)
        for n in range(1200)
    )
    watcher = LoopWatcher()
    assert watcher.feed(search)
    assert search[: watcher.alarm_at].count("\n") > 700


def test_a_last_word_does_not_excuse_counting_without_end():
    assert find_repetition(COUNTING["a sentence"] + "Done, at last.").loops


def test_normal_text_keeps_its_offsets():
    assert normalise("Ｗ\u00adАİТ, é 𝐱²\ud83d") == "w\u200bait, e x2\ud83d"


def test_words_are_repeated_from_their_third_saying_whatever_the_line_breaks():
    passage = prose(30, 1)
    text = "".join(passage + prose(10, seed) for seed in (2, 3, 4))
    for layout in (text, text.replace("\n", " "), text.replace(" ", "\r\n")):
        assert np.flatnonzero(find_repetition(layout).repeated).tolist() == list(range(80, 110))


def test_two_loops_are_told_apart():
    text = "wait " * 600 + prose(200) + "Let me see again. " * 150
    loops = find_repetition(text).loops
    assert [text[loop.start : loop.first_copy_end] for loop in loops] == [
        "wait ",
        "Let me see again. ",
    ]


def test_repeats_agree_with_counting_at_once_and_in_pieces():
    rng = np.random.default_rng(0)
    blocks = rng.integers(1, 4, (12, 25))
    symbols = blocks[rng.integers(0, 12, 60)].ravel()
    expected, runs = np.zeros(len(symbols), bool), []
    for start in range(len(symbols) - RUN + 1):
        runs.append(tuple(symbols[start : start + RUN]))
        expected[start : start + RUN] |= runs.count(runs[-1]) > 2
    pieces = Repeats(symbols[:0], symbols[:0])
    for piece in np.array_split(symbols, 97):
        pieces.extend(piece, np.ones_like(piece))
    for repeats in (Repeats(symbols, np.ones_like(symbols)), pieces):
        assert repeats.repeated.tolist() == expected.tolist()


@pytest.mark.parametrize(
    "loop", [*(copy * copies for copy, copies in COPIES.values()), *COUNTING.values()], ids=len
)
def test_the_watcher_raises_one_alarm_however_the_text_arrives(loop):
    text = OPENING + loop
    whole, streamed = LoopWatcher(), LoopWatcher()
    assert whole.feed(text)
    alarms = [streamed.feed(text[at : at + 37]) for at in range(0, len(text), 37)]
    assert alarms == sorted(alarms)
    assert len(OPENING) < streamed.alarm_at == whole.alarm_at
    assert find_repetition(text[: whole.alarm_at]).loops
