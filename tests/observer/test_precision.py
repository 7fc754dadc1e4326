"""Each precision on each kind of processor, and batches in threads."""

import threading
import time

import numpy as np
import pytest
import torch

from cotgraph.observer import batches
from cotgraph.observer.networks import bert, llama, products
from cotgraph.runs.vectors.worker import fastest_precision, slowness_notice
from tests.observer.reading import load, trace, traces, worst_error
from tests.tiny import save_causal, save_sentence_encoder

# Near the sizes that trained weights have. Larger ones would magnify every rounding.
CALM = {"initializer_range": 0.05}
NETWORKS = {
    "packed": lambda folder: save_causal(folder, "qwen3", config=CALM),
    "stock": lambda folder: save_causal(folder, "mistral", config=CALM | {"sliding_window": 16}),
    "eager": lambda folder: save_causal(folder, "gemma2", config=CALM),
    # With calm weights its biases would make every step nearly the same vector.
    "gpt2": lambda folder: save_causal(folder, "gpt2"),
    "bert": save_sentence_encoder,
}


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize("network", NETWORKS)
def test_bfloat16_is_near_float32_with_onednn_and_without(tmp_path, monkeypatch, network):
    name, some = NETWORKS[network](tmp_path), traces()[:6]
    exact = load(name).read(some, [2]).vectors[2]
    errors = [worst_error(load(name, "bfloat16").read(some, [2]).vectors[2], exact)]
    for module in (products, llama, bert):
        monkeypatch.setattr(module, "suits_onednn", lambda dtype: False)
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", None, raising=False)
    errors.append(worst_error(load(name, "bfloat16").read(some, [2]).vectors[2], exact))
    assert worst_error(load(name).read(some, [2]).vectors[2], exact) < 1e-4 < min(errors)
    assert max(errors) < 0.03


@pytest.mark.parametrize("network", ["stock", "eager", "gpt2"])
def test_the_residual_stream_stays_in_float32(tmp_path, network):
    observer, types = load(NETWORKS[network](tmp_path), "bfloat16"), set()
    block = observer.network.blocks[1]
    block.register_forward_hook(lambda _, given, output: types.add(output[0].dtype))
    observer.read([trace("One.\nTwo.")], [3])
    assert types == {torch.float32}
    assert {one.dtype for one in block.parameters() if one.ndim == 2} == {torch.bfloat16}


@pytest.mark.parametrize(
    ("dtype", "longest", "error"),
    [(torch.float32, 0, 1e-4), (torch.float32, 400, 1e-4), (torch.bfloat16, 400, 0.03)],
)
@pytest.mark.parametrize(("prompt", "length"), [(0, 128), (128, 129), (70, 400)])
def test_attention_after_a_shared_prompt_is_torchs(
    monkeypatch, dtype, longest, error, prompt, length
):
    torch.manual_seed(0)
    query, key, value = (torch.randn(length, heads, 8) for heads in (6, 2, 2))
    by_head = (one.transpose(0, 1) for one in (query, key, value))
    exact = torch.nn.functional.scaled_dot_product_attention(
        *by_head, is_causal=True, enable_gqa=True
    )
    monkeypatch.setattr(llama, "LONGEST_IN_FLOAT32_STRIPS", longest)
    out = torch.zeros(length - prompt, 6, 8)
    llama.attend(query[prompt:], key + 50, value, out, dtype)  # A shift changes no softmax.
    torch.testing.assert_close(out, exact.transpose(0, 1)[prompt:], atol=error, rtol=0)


@pytest.mark.parametrize(("onednn_seconds", "chosen"), [(0.5, True), (0.9, False), (2, False)])
def test_onednn_takes_float32_only_where_it_clearly_wins(monkeypatch, onednn_seconds, chosen):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    monkeypatch.setattr(torch.ops.mkldnn, "_linear_pointwise", print, raising=False)
    seconds = {torch.nn.functional.linear: 1, print: onednn_seconds}
    monkeypatch.setattr(products.timeit, "timeit", lambda routine, number: seconds[routine.func])
    assert products._onednn_wins_in_float32() == chosen


def test_a_norm_computes_in_float32_whatever_it_is_given(tiny_model):
    norm = load(tiny_model, "bfloat16").network.blocks[0].before_mlp
    states = torch.randn(5, 32).bfloat16()
    wide = states.double()
    expected = wide * (wide.square().mean(1, keepdim=True) + norm.epsilon).rsqrt() * norm.weight
    torch.testing.assert_close(norm(states), expected.float())


@pytest.mark.parametrize("instructions", [False, True])
def test_auto_takes_bfloat16_only_where_the_processor_has_it(monkeypatch, instructions):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: instructions)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    monkeypatch.setattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", lambda: True, raising=False)
    assert fastest_precision("cpu") == ("bfloat16" if instructions else "float32")
    assert bool(slowness_notice("bfloat16", "cpu")) != instructions
    assert not slowness_notice("float32", "cpu")


@pytest.mark.parametrize("network", ["packed", "stock", "bert"])
def test_two_threads_give_one_threads_vectors(tmp_path, monkeypatch, two_threads, network):
    observer = load(NETWORKS[network](tmp_path))
    some = [trace(f"{one.text} {n}", f"{n}?") for n in range(6) for one in traces()[:8]]
    monkeypatch.setitem(batches.TOKEN_BUDGET, "cpu", 128)
    names = set()

    def note_threads(tokens, share):
        names.update(thread.name for thread in threading.enumerate() if "observer" in thread.name)

    in_two = observer.read(some, [2], note_threads).vectors[2]
    assert (len(names), torch.get_num_threads()) == (2, 2)
    torch.set_num_threads(1)
    np.testing.assert_array_equal(in_two, observer.read(some, [2]).vectors[2])


def test_a_thread_has_its_share_of_the_cores_and_stops_when_another_fails(two_threads):
    began, threads = threading.Event(), []

    def run(item):
        threads.append(torch.get_num_threads())
        if item == "fails":
            began.wait(60)
            raise KeyError
        began.set()
        while True:
            time.sleep(0.001)
            batches.stop_if_abandoned()

    with pytest.raises(KeyError):
        list(batches.map_in_threads([run, run], ["fails", "endless"]))
    assert threads == [1, 1]
