"""The models that people bring: their attention, their streams, their tokenizers and templates."""

import gc
import weakref
from datetime import date

import numpy as np
import pytest
import torch
from accelerate import cpu_offload
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from cotgraph import CotgraphError
from cotgraph.models.devices import is_out_of_memory
from cotgraph.observer.causal import CausalObserver
from cotgraph.observer.loading import describe_observer
from cotgraph.observer.networks import strips
from cotgraph.observer.networks.stock import StockDecoder
from cotgraph.observer.tokens import tokenize
from tests.observer.reading import load, plain_vectors, trace, traces
from tests.tiny import save_causal

EAGER_ONLY = {
    "gpt_oss": {"num_local_experts": 2, "num_experts_per_tok": 2, "sliding_window": 16},
    "gemma2": {"sliding_window": 16, "attn_logit_softcapping": 2.0, "query_pre_attn_scalar": 8},
}
MIXED = {"sliding_window": 16, "layer_types": ["sliding_attention", "full_attention"] * 2}
SLIDING = {"mistral": {"sliding_window": 16}, "gemma3_text": MIXED, "olmo3": MIXED}


class LargestTensor(TorchDispatchMode):
    size = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if isinstance(result, torch.Tensor):
            self.size = max(self.size, result.numel())
        return result


@pytest.mark.parametrize("architecture", EAGER_ONLY | SLIDING)
def test_neither_scores_nor_masks_hold_the_square_of_the_length(
    tmp_path, monkeypatch, architecture
):
    name = save_causal(tmp_path, architecture, config=(EAGER_ONLY | SLIDING)[architecture])
    long, observer = trace("So the total is 5 apples.\n" * 100), load(name)
    monkeypatch.setattr(strips, "MOST_SCORES", 2**18)
    with LargestTensor() as largest:
        seen = observer.read([long], [2])
    assert largest.size < seen.tokens.sum() ** 2 / 2
    np.testing.assert_allclose(seen.vectors[2], plain_vectors(name, [long])[2], atol=2e-3)


def test_attention_with_no_fused_kernel_goes_in_strips_to_the_same_numbers(tmp_path, monkeypatch):
    """As float32 does on a GPU."""
    name, some = save_causal(tmp_path, "gemma"), traces()[4:6]
    expected = plain_vectors(name, some)[2]
    attend, scores = torch.nn.functional.scaled_dot_product_attention, []

    def count_scores(query, key, *others, **how):
        scores.append(query.shape[:-1].numel() * key.shape[-2])
        return attend(query, key, *others, **how)

    monkeypatch.setattr(strips, "MOST_SCORES", 2**14)
    monkeypatch.setattr(strips, "_has_fused_kernel", lambda device, dtype: False)
    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", count_scores)
    np.testing.assert_allclose(load(name).read(some, [2]).vectors[2], expected, atol=2e-3)
    assert max(scores) <= 2**14 < sum(scores) / 4


def test_offloaded_weights_are_read_like_any_others(tiny_model):
    model = cpu_offload(AutoModelForCausalLM.from_pretrained(tiny_model), torch.device("cpu"))
    assert model.device.type == "meta"
    tokenizer, some = AutoTokenizer.from_pretrained(tiny_model), traces()[:2]
    observer = CausalObserver(StockDecoder(model.base_model, torch.float32), tokenizer, 2048)
    expected = plain_vectors(tiny_model, some)[3]
    np.testing.assert_allclose(observer.read(some, [3]).vectors[3], expected, atol=2e-3)


@pytest.mark.parametrize("architecture", ["gemma3n_text", "deepseek_v4"])
def test_several_states_for_each_token_are_refused_with_no_weights(tmp_path, architecture):
    AutoConfig.for_model(architecture).save_pretrained(tmp_path)
    with pytest.raises(CotgraphError, match="several states for each token"):
        describe_observer(str(tmp_path))


def test_the_width_is_that_of_the_residual_stream(tmp_path):
    linear = {f"linear_{size}": 4 for size in ("key_head_dim", "value_head_dim")}
    name = save_causal(tmp_path, "qwen4_text", config=linear | {"hc_count": 3, "hc_lowrank": 4})
    vectors = load(name).read(traces()[:1], [2]).vectors[2]
    assert describe_observer(name).width == vectors.shape[1] == 3 * 32


@pytest.mark.parametrize(
    ("architecture", "config"),
    [("llama", {}), ("mistral", {"sliding_window": 16}), ("gemma2", EAGER_ONLY["gemma2"])],
)
def test_a_dropped_observer_frees_its_weights_with_no_garbage_collection(
    tmp_path, architecture, config
):
    observer = load(save_causal(tmp_path, architecture, config=config), "bfloat16")
    gc.collect()
    gc.disable()
    try:
        observer.read(traces()[:2], [2])
        block = observer.network.blocks[0]
        owners = block.modules() if isinstance(block, torch.nn.Module) else [block, block.up]
        alive = [weakref.ref(owner) for owner in owners]
        del observer, block, owners
        assert not any(reference() for reference in alive)
    finally:
        gc.enable()


def prompt_of(observer):
    (tokens,) = tokenize(observer.tokenizer, [trace("A.", "Q?")], observer.render)
    return observer.tokenizer.decode(tokens.prompt)


def test_a_template_leaves_the_thinking_open_and_has_one_date_unless_prompts_are_bare(tmp_path):
    template = (
        "{{ strftime_now('%Y-%m-%d') }} {{ messages[0].content }}"
        "{% if not enable_thinking %}<think></think>{% endif %}\n\n"
    )
    name = save_causal(tmp_path, chat_template=template)
    assert prompt_of(load(name)).strip() == "2025-01-01 Q?"
    assert prompt_of(load(name, bare_prompts=True)).strip() == f"{date.today()} Q?<think></think>"


def test_mistrals_own_tokenizer_is_passed_over_for_one_with_offsets(tmp_path, monkeypatch):
    from transformers.models.auto import tokenization_auto as auto

    name = save_causal(tmp_path, "mistral")
    # As if mistral-common were installed, and the folder had a tekken.json.
    monkeypatch.setitem(auto.TOKENIZER_MAPPING_NAMES, "mistral", "MistralCommonBackend")
    monkeypatch.setattr(
        "transformers.integrations.mistral.tokenizer.resolve_mistral_format",
        lambda *_, **__: pytest.fail("Mistral's own back end was about to be chosen."),
    )
    with pytest.raises(pytest.fail.Exception):
        AutoTokenizer.from_pretrained(name)
    assert len(load(name).read([trace("One.\nTwo.")], [1]).tokens) == 2


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("MPS backend out of memory (MPS allocated: 17.9 GiB, max allowed: 18.1 GiB).", True),
        ("Invalid buffer size: 24.00 GiB", True),
        ("mat1 and mat2 shapes cannot be multiplied", False),
    ],
)
def test_both_of_mps_messages_for_a_lack_of_memory_are_known(message, expected):
    assert is_out_of_memory(RuntimeError(message)) == expected
