import pytest
import torch
import transformers

from cotgraph import StopLoops
from tests.text.test_loops import prose


@pytest.fixture(scope="module")
def tokenizer(tiny_model):
    return transformers.AutoTokenizer.from_pretrained(tiny_model)


def replay(criterion, prompt, rows, padding):
    """The step at which each row is ended, as `generate` would call the criterion."""
    width = max(map(len, rows))
    ids = torch.tensor([prompt + row + [padding] * (width - len(row)) for row in rows])
    ended = {}
    for step in range(1, width + 1):
        for row in criterion(ids[:, : len(prompt) + step], None).nonzero().ravel().tolist():
            ended.setdefault(row, step)
    return ended


def test_only_the_rows_that_loop_are_ended(tokenizer):
    texts = ["Wait, let me check that. " * 110, prose(400), "Done.", "等等，让我再检查一下。" * 80]
    prompt, *rows = tokenizer(["again " * 700, *texts])["input_ids"]
    criterion = StopLoops(tokenizer)
    ended = replay(criterion, prompt, rows, tokenizer.pad_token_id)
    assert ended.keys() == {0, 3}
    assert all(500 < step < len(rows[row]) for row, step in ended.items())
    assert criterion.stopped == [True, False, False, True]

    # The next call starts afresh, and may pad with another special token.
    assert replay(criterion, prompt, rows[::-1], tokenizer.bos_token_id).keys() == {0, 3}
    assert not replay(criterion, prompt + rows[0], [rows[1][:99]], 0)


def test_in_generate_one_row_stops_while_the_other_goes_on(tiny_model, tokenizer):
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny_model)
    scripts = tokenizer([" the" * 800, prose(200)])["input_ids"]
    criterion = StopLoops(tokenizer)
    written = model.generate(
        torch.tensor([[5], [6]]),
        max_new_tokens=700,
        prefix_allowed_tokens_fn=lambda row, ids: [scripts[row][len(ids) - 1]],
        stopping_criteria=[criterion],
    )
    lengths = (written[:, 1:] != tokenizer.pad_token_id).sum(dim=1).tolist()
    assert 500 < lengths[0] < lengths[1] == 700
    assert criterion.stopped == [True, False]


def test_a_step_after_the_last_leaves_the_verdict(tokenizer):
    """On MPS and when compiled, transformers takes such a step, and then undoes it."""
    loop, criterion = tokenizer.encode(" the" * 800), StopLoops(tokenizer)
    end = replay(criterion, [5], [loop], 0)[0]
    for late in (tokenizer.pad_token_id, loop[end]):
        replay(criterion, [5], [[*loop[:end], late]], 0)
        assert criterion.stopped == [True]
    replay(criterion, [5], [loop[:end]], 0)
    assert not replay(criterion, [5, *loop[:end]], [tokenizer.encode("That is enough.")], 0)
    assert criterion.stopped == [False]


def test_a_chats_next_turn_is_watched_afresh(tokenizer):
    texts = [prose(40) + "</s>", "<|user|>Again?<|assistant|>", " the" * 800]
    first, asked, loop = tokenizer(texts)["input_ids"]
    criterion = StopLoops(tokenizer)
    assert not replay(criterion, [5], [first], 0)
    alone = replay(StopLoops(tokenizer), [5], [loop], 0)
    assert replay(criterion, [5, *first, *asked], [loop], 0) == alone != {}
