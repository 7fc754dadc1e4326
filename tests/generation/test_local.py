import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig

import cotgraph
from cotgraph import CotgraphError
from cotgraph.generation.local import _Finishes
from cotgraph.traces.replies import Reply
from tests.generation.samples import QUESTIONS
from tests.tiny import CHAT_TEMPLATE, make_tokenizer, save_causal


@pytest.mark.parametrize(("template", "penalty"), [(None, None), (CHAT_TEMPLATE, 1.4)])
def test_a_local_batch_writes_what_each_prompt_would_alone(tmp_path, template, penalty):
    name = save_causal(tmp_path / "m", "gpt2", adds_bos=True, chat_template=template)
    model, tokenizer = (
        AutoModelForCausalLM.from_pretrained(name),
        AutoTokenizer.from_pretrained(name),
    )
    own = {"repetition_penalty": 5.0, "num_beams": 2, "no_repeat_ngram_size": 1}
    GenerationConfig(eos_token_id=1, **own).save_pretrained(name)

    traces = cotgraph.generate(
        QUESTIONS,
        out=tmp_path / "t.jsonl",
        model=name,
        temperature=0,
        max_tokens=12,
        device="cpu",
        repetition_penalty=penalty,
    )

    for trace in traces.itertuples():
        assert trace.rendered_prompt.startswith("<s><|user|>" if template else "Question: ")
        ids = [
            0,
            *tokenizer.encode(trace.rendered_prompt.removeprefix("<s>"), add_special_tokens=False),
        ]
        alone = model.generate(torch.tensor([ids]), max_new_tokens=12, repetition_penalty=penalty)
        assert (trace.text, trace.truncated) == (tokenizer.decode(alone[0, len(ids) :]), True)


def test_local_samples_differ_and_follow_the_seed(tmp_path, tiny_model):
    first, again, other = (
        cotgraph.generate(
            QUESTIONS,
            out=tmp_path / f"{at}.jsonl",
            model=tiny_model,
            samples=2,
            max_tokens=12,
            seed=seed,
        )["text"].tolist()
        for at, seed in enumerate([0, 0, 1])
    )
    assert first == again != other
    assert len(set(first)) == 6


def test_a_base_model_stops_where_it_makes_up_the_next_question():
    tokenizer, replies, shares = make_tokenizer(), {}, []
    ids = tokenizer.encode("It is 4.\nQuestion:")
    finishes = _Finishes(tokenizer, [1], False, 0, 99, replies.__setitem__, shares.append)
    assert finishes(torch.tensor([ids, [50] * len(ids)]), None).tolist() == [True, False]
    assert replies == {0: Reply("It is 4.", finish_reason="stop")}
    assert shares == [(100 - len(ids)) / 99, 1 / 99]


def test_the_thinking_switch_reaches_the_template_or_is_refused(tmp_path, tiny_model):
    switched = CHAT_TEMPLATE + "{% if enable_thinking is false %}</think>{% endif %}"
    model = save_causal(tmp_path / "m", chat_template=switched)
    options = {"thinking": "off", "max_tokens": 4, "limit": 1}
    traces = cotgraph.generate(QUESTIONS, out=tmp_path / "t.jsonl", model=model, **options)
    assert traces["rendered_prompt"][0].endswith("</think>")
    with pytest.raises(CotgraphError, match="no switch for thinking"):
        cotgraph.generate(QUESTIONS, out=tmp_path / "u.jsonl", model=tiny_model, **options)


def test_a_lora_checkpoint_writes_what_its_merged_model_does(tmp_path, tiny_model):
    config = LoraConfig(r=4, target_modules="all-linear", init_lora_weights=False)
    adapted = get_peft_model(AutoModelForCausalLM.from_pretrained(tiny_model), config)
    adapted.save_pretrained(tmp_path / "lora")
    adapted.merge_and_unload().save_pretrained(save_causal(tmp_path / "merged"))
    lora, merged, base = (
        cotgraph.generate(
            QUESTIONS, out=tmp_path / f"{at}.jsonl", model=model, temperature=0, max_tokens=8
        )["text"].tolist()
        for at, model in enumerate([tmp_path / "lora", tmp_path / "merged", tiny_model])
    )
    assert lora == merged != base


def test_a_model_folder_is_known_by_its_weights_and_not_its_place(tmp_path):
    options = {"out": tmp_path / "t.jsonl", "max_tokens": 8}
    cotgraph.generate(QUESTIONS, model=save_causal(tmp_path / "m"), limit=1, **options)
    moved = (tmp_path / "m").rename(tmp_path / "moved")
    assert len(cotgraph.generate(QUESTIONS, model=moved, limit=2, **options)) == 2
    with pytest.raises(CotgraphError, match="other weights"):
        cotgraph.generate(QUESTIONS, model=save_causal(moved, seed=1), **options)
