import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from cotgraph import CotgraphError
from cotgraph.observer import causal
from cotgraph.observer.networks.stock import StockDecoder
from cotgraph.runs.options import DEFAULT_OBSERVER
from tests.observer.reading import load, plain_states, plain_vectors, trace, traces, worst_error
from tests.tiny import save_causal

LONGROPE = {
    "rope_type": "longrope",
    "rope_theta": 10000.0,
    "factor": 32.0,
    "original_max_position_embeddings": 256,
    "short_factor": [1.0] * 4,
    "long_factor": [8.0] * 4,
}
ARCHITECTURES = {
    "qwen2": ("qwen2", {}),
    "qwen3": ("qwen3", {}),
    "llama": ("llama", {}),
    "gpt2": ("gpt2", {}),
    "sliding-window": ("mistral", {"sliding_window": 16}),
    # Its frequencies change past 256 tokens, and must not for a short trace beside a long one.
    "longrope": ("llama", {"rope_parameters": LONGROPE}),
}


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_vectors_match_the_plain_call_alone_and_in_a_batch(tmp_path, architecture):
    kind, config = ARCHITECTURES[architecture]
    name = save_causal(tmp_path, kind, config=config | {"max_position_embeddings": 8192})
    observer = load(name)
    expected = plain_vectors(name, traces())
    layers = [0, 1, 3, 4]

    together = observer.read(traces(), layers)
    alone = [observer.read([one], layers) for one in traces()]

    for layer in layers:
        np.testing.assert_allclose(together.vectors[layer], expected[layer], atol=2e-3)
        stacked = np.concatenate([one.vectors[layer] for one in alone])
        np.testing.assert_allclose(stacked, expected[layer], atol=2e-3)


@pytest.mark.parametrize("architecture", ["qwen2", "qwen3", "llama", "gpt2"])
def test_a_padded_batch_matches_the_plain_call(tmp_path, architecture):
    """The layout that GPUs use, with rows of very different lengths."""
    name = save_causal(tmp_path, architecture)
    model = AutoModelForCausalLM.from_pretrained(name)
    observer = causal.CausalObserver(
        StockDecoder(model.base_model, torch.float32), AutoTokenizer.from_pretrained(name), 2048
    )
    observer.network.plan = lambda windows, budget: [list(range(len(windows)))]
    some = traces()[:8]
    np.testing.assert_allclose(
        observer.read(some, [2]).vectors[2], plain_vectors(name, some)[2], atol=2e-3
    )


def test_the_default_observer_keeps_within_its_error_at_both_precisions():
    some = [trace("Two and two.\n\\[\n2 + 2 = 4\n\\]\nSo 4 🙂."), trace("Wait.\nIt is four.")]
    expected = plain_vectors(DEFAULT_OBSERVER, some)[27]
    exact, quick = (
        worst_error(load(DEFAULT_OBSERVER, precision).read(some, [27]).vectors[27], expected)
        for precision in ("float32", "bfloat16")
    )
    assert exact < 0.001 < quick < 0.03


@pytest.mark.skipif(not (torch.cuda.is_available() or torch.mps.is_available()), reason="no GPU")
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_gpu_agrees_with_the_cpu_and_with_itself(tiny_model, precision):
    on_cpu = load(tiny_model).read(traces(), [3]).vectors[3]
    observer = load(tiny_model, precision, device="auto")
    first, second = (observer.read(traces(), [3]).vectors[3] for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert torch.cosine_similarity(torch.tensor(first), torch.tensor(on_cpu)).median() > 0.99


def test_no_block_runs_after_the_deepest_layer(tmp_path, tiny_model):
    packed, stock = load(tiny_model), load(save_causal(tmp_path, "gpt2"))
    ran = []
    for index in range(4):
        packed.network.blocks[index].add_to = lambda *_, index=index: ran.append(index)
        stock.network.blocks[index].register_forward_pre_hook(
            lambda *_, index=index: ran.append(index)
        )
    for observer in (packed, stock):
        observer.read([trace("One.\nTwo.")], [1, 2])
    assert ran == [0, 1, 0, 1]


def test_a_long_trace_is_read_whole_in_overlapping_windows(tiny_model):
    one = trace(
        "Short.\n" + " ".join(["So the total is 5 apples."] * 40) + "\nThe end.", question="Why?"
    )
    tokenizer = AutoTokenizer.from_pretrained(tiny_model)
    prompt, text = tokenizer("Why?\n").input_ids, tokenizer(one.text).input_ids
    room = 64 - len(prompt)
    starts = range(0, len(text) - 8, room - 8)
    states = plain_states(tiny_model, [prompt + text[start : start + room] for start in starts])
    by_token = torch.cat([s[3, len(prompt) + (8 if at else 0) :] for at, s in enumerate(states)])

    seen = load(tiny_model, window=64).read([one], [3])

    first, middle, last = seen.tokens
    assert middle > 3 * 64
    assert first + middle + last + 2 == len(text)  # The line breaks belong to no step.
    expected = [by_token[:first], by_token[first + 1 : -last - 1], by_token[-last:]]
    np.testing.assert_allclose(seen.vectors[3], [part.mean(dim=0) for part in expected], atol=1e-3)


def test_a_question_is_read_once_for_its_windows_and_attempts(tiny_model, monkeypatch):
    observer, read, look_up = load(tiny_model, window=64), [], torch.nn.functional.embedding
    attempts = [trace(f"So the total is {n} apples.\n" * 30, question="Why #?") for n in range(3)]
    monkeypatch.setattr(
        torch.nn.functional, "embedding", lambda ids, table: read.append(ids) or look_up(ids, table)
    )
    assert observer.read(attempts, [1]).tokens.sum() > 10 * 64
    assert observer.tokenizer.decode(torch.cat(read)).count("#") == 1


def test_steps_dominated_by_an_outsized_token_are_marked(tiny_model):
    observer = load(tiny_model)
    with torch.no_grad():
        observer.network.embedding[observer.tokenizer.convert_tokens_to_ids("#")] *= 500
    seen = observer.read([trace("The answer is 4.\nThe answer is #4.\nWait, let me check.")], [0])
    assert seen.dominated.tolist() == [False, True, False]


def test_a_batch_that_runs_out_of_memory_is_halved(tiny_model):
    observer = load(tiny_model)
    some = traces()[:4]
    expected = observer.read(some, [2]).vectors[2]
    refused = []

    def exhaust_memory(states, *others, add_to=observer.network.blocks[1].add_to):
        if len(states) > most_tokens:
            refused.append(len(states))
            torch.empty(2**60, dtype=torch.uint8)
        add_to(states, *others)

    observer.network.blocks[1].add_to = exhaust_memory
    most_tokens = 200
    np.testing.assert_allclose(observer.read(some, [2]).vectors[2], expected, atol=1e-3)
    assert refused
    most_tokens = 10
    with pytest.raises(CotgraphError, match="Lower `window`"):
        observer.read(some, [2])
