import json

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from transformers import AutoModel, AutoTokenizer

from cotgraph import CotgraphError
from cotgraph.observer.interface import ObservedTrace
from cotgraph.observer.loading import describe_observer
from cotgraph.runs.options import QUICK_OBSERVER
from cotgraph.text.steps import split_steps
from tests.observer.reading import load, worst_error
from tests.tiny import make_tokenizer, save_sentence_encoder

STEPS = ["Wait.", "So the total is 5 apples.", "Wait.", "Multiply 3 by 4. " * 100]


def read(name, **setup):
    spec, text = describe_observer(name), "\n".join(STEPS)
    seen = load(name, **setup).read([ObservedTrace("Q", text, split_steps(text))], [spec.blocks])
    return seen, seen.vectors[spec.blocks]


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ("pooling_mode_mean_tokens", lambda states: states.mean(dim=0)),
        ("pooling_mode_cls_token", lambda states: states[0]),
        ("pooling_mode_lasttoken", lambda states: states[-1]),
    ],
)
@torch.no_grad()
def test_each_step_gets_its_own_sentence_embedding(tmp_path, pooling, pool):
    name = save_sentence_encoder(tmp_path, pooling)
    model, tokenizer = AutoModel.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    seen, vectors = read(name)
    for step, vector in zip(STEPS, vectors, strict=True):
        ids = torch.tensor([tokenizer(step.strip()).input_ids[:24]])
        expected = pool(model(ids).last_hidden_state[0])
        np.testing.assert_allclose(vector, expected / expected.norm(), atol=1e-5)
    assert seen.cut.tolist() == [False, False, False, True]


def test_the_quick_observer_cuts_a_long_step_but_counts_all_its_tokens():
    model = AutoModel.from_pretrained(QUICK_OBSERVER)
    tokenizer = AutoTokenizer.from_pretrained(QUICK_OBSERVER)
    with torch.no_grad():
        sequences = tokenizer(STEPS, truncation=True, max_length=256).input_ids
        means = [model(torch.tensor([ids])).last_hidden_state.mean(dim=1) for ids in sequences]
    expected = torch.nn.functional.normalize(torch.cat(means)).numpy()
    for precision, most in {"float32": 0.001, "bfloat16": 0.03}.items():
        seen, vectors = read(QUICK_OBSERVER, precision=precision)
        assert worst_error(vectors, expected) < most
    assert (seen.tokens[-1], seen.cut[-1]) == (6 * 100 + 2, True)


def write_json(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value))


def set_default_prompt(folder, prompt):
    settings = {"prompts": {"query": prompt, "other": "No: "}, "default_prompt_name": "query"}
    write_json(folder / "config_sentence_transformers.json", settings)


@torch.no_grad()
def states_of(name, ids):
    return AutoModel.from_pretrained(name)(torch.tensor([ids])).last_hidden_state[0]


@pytest.mark.parametrize("pools_prompt", [True, False])
def test_the_default_prompt_goes_before_each_step_unless_prompts_are_bare(tmp_path, pools_prompt):
    name = save_sentence_encoder(tmp_path, stages=[])
    bare = read(name)[1]
    set_default_prompt(tmp_path, "Read:")
    pooling = {"pooling_mode": "mean", "include_prompt": pools_prompt}
    write_json(tmp_path / "1_Pooling/config.json", pooling)
    encode = AutoTokenizer.from_pretrained(name).encode
    pooled = states_of(name, encode("Read:Wait."))[0 if pools_prompt else len(encode("Read:")) :]
    np.testing.assert_allclose(read(name)[1][0], pooled.mean(dim=0), atol=1e-5)
    np.testing.assert_array_equal(read(name, bare_prompts=True)[1], bare)


def test_a_step_goes_into_the_chat_template_which_keeps_its_ending_when_cut(tmp_path):
    name = save_sentence_encoder(tmp_path, "pooling_mode_lasttoken", stages=[])
    template = "{% for turn in messages %}<|user|>{{ turn.content }}{% endfor %}<|assistant|></s>"
    tokenizer = make_tokenizer(adds_bos=True, chat_template=template)
    tokenizer.save_pretrained(name)
    set_default_prompt(tmp_path, "Read:")
    settings = {"max_seq_length": 24, "modality_config": {"message": {"format": "flat"}}}
    write_json(tmp_path / "sentence_bert_config.json", settings)
    short, long = (
        tokenizer.encode(f"<|user|>Read:<|user|>{step.strip()}<|assistant|></s>")[1:]
        for step in (STEPS[0], STEPS[-1])
    )
    expected = [states_of(name, ids)[-1] for ids in (short, long[:22] + long[-2:])]
    np.testing.assert_allclose(read(name)[1][[0, -1]], expected, atol=1e-5)


def test_a_dense_module_is_run_and_sets_the_width(tmp_path):
    pooled = read(save_sentence_encoder(tmp_path / "plain", stages=[]))[1]
    name = save_sentence_encoder(tmp_path / "dense", stages=["Dense"])
    activation = {"activation_function": "torch.nn.modules.activation.Tanh"}
    write_json(tmp_path / "dense/2_Dense/config.json", activation)
    weight, bias = np.random.default_rng(0).normal(size=(2, 5, 32)).astype(np.float32) / 9
    weights = {"linear.weight": weight, "linear.bias": bias[:, 0].copy()}
    save_file(weights, tmp_path / "dense/2_Dense/model.safetensors")
    np.testing.assert_allclose(read(name)[1], np.tanh(pooled @ weight.T + bias[:, 0]), atol=1e-5)
    assert describe_observer(name).width == 5


def test_a_stage_that_is_not_run_is_refused(tmp_path):
    with pytest.raises(CotgraphError, match=r"uses .*LSTM"):
        describe_observer(save_sentence_encoder(tmp_path, stages=["LSTM"]))
