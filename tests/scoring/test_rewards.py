import math
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import pandas as pd
import pytest
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

import cotgraph
from cotgraph import CotgraphError
from tests.tiny import CHAT_TEMPLATE, save_causal

LOOP = "Wait, let me add the two numbers again, as that may be wrong. " * 80
THINKING = "Two and three make five, so the answer is 5.\nLet me check that.\nYes, it holds."
REPLY = "The answer is \\boxed{5}."
SOUND = f"<think>\n{THINKING}\n</think>\n{REPLY}"
QUESTION = "What is 2 + 3?"


def said(role, content, **fields):
    return {"role": role, "content": content, **fields}


def test_a_reward_is_the_weighted_metric_under_a_name():
    scorer = cotgraph.Scorer()
    reward = scorer.reward("repeated_share", weight=-2.0)
    share = scorer.score([LOOP])["repeated_share"][0]
    assert share > 0.9
    assert reward(prompts=[QUESTION] * 2, completions=[LOOP, SOUND], gold=[5, 5]) == [-2 * share, 0]
    assert reward([LOOP]) == reward(completions=[LOOP]) == reward([QUESTION], [LOOP])
    assert reward.__name__ == "repeated_share_reward"
    assert cotgraph.Scorer(part="reply").reward("words").__name__ == "reply_words_reward"


@pytest.mark.parametrize(
    "completion",
    [
        [said("assistant", SOUND)],
        [said("assistant", [{"type": "text", "text": SOUND}])],
        [said("assistant", REPLY, reasoning_content=THINKING)],
        [said("assistant", REPLY, thinking=THINKING)],
        [said("assistant", SOUND, tool_calls=[{"name": "add"}]), said("tool", LOOP)],
    ],
)
def test_a_conversation_earns_what_its_text_does(completion):
    prompt = [said("system", "Be brief."), said("user", QUESTION)]
    for metric in ("words", "after_answer_share", "repeated_share"):
        reward = cotgraph.Scorer().reward(metric)
        assert reward([prompt], [completion]) == reward([QUESTION], [SOUND])


def test_every_reward_is_finite_and_no_answer_is_no_way_out(tiny_run):
    odd = ["", " \n", None, [], [said("assistant", None)], "<think>", "\ud83d", "四。", LOOP]
    scorer = cotgraph.Scorer(tiny_run)
    for metric in scorer.score([""]):
        values = scorer.reward(metric, -1)(completions=odd)
        assert len(values) == len(odd)
        assert all(type(value) is float and math.isfinite(value) for value in values), metric

    unanswered = "<think>\nI wonder about it."
    sound, evasive = scorer.reward("after_answer_share", -1)([SOUND, unanswered])
    assert evasive == -1 < sound < 0
    assert scorer.reward("after_answer_share", -1, missing=0.5)([unanswered]) == [-0.5]


def test_a_poor_reward_is_refused_before_training():
    scorer = cotgraph.Scorer()
    with pytest.raises(CotgraphError, match=r"no metric loops.*has_loop"):
        scorer.reward("loops")
    with pytest.raises(CotgraphError, match="needs a run"):
        scorer.reward("cycle_count")
    with pytest.raises(CotgraphError, match="finite"):
        scorer.reward("words", math.nan)


def test_a_reward_travels_to_other_processes_without_its_observer(tiny_run):
    graph = cotgraph.Scorer(tiny_run).reward("diameter")
    before = len(pickle.dumps(graph))
    values = graph([SOUND, LOOP])
    assert len(pickle.dumps(graph)) < 1.5 * before
    assert pickle.loads(pickle.dumps(graph))([SOUND, LOOP]) == values

    text = cotgraph.Scorer().reward("has_loop", -1)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(text, [SOUND, LOOP]).result() == [0, -1]


@pytest.mark.parametrize("prompt", [QUESTION, [said("user", QUESTION)]])
def test_grpo_trains_on_it_and_its_completions_can_be_scored_again(tmp_path, prompt):
    trainer = GRPOTrainer(
        save_causal(tmp_path / "model", chat_template=CHAT_TEMPLATE),
        reward_funcs=[cotgraph.Scorer().reward("words", weight=-0.1)],
        train_dataset=Dataset.from_list([{"prompt": prompt}] * 4),
        args=GRPOConfig(
            str(tmp_path),
            max_steps=3,
            per_device_train_batch_size=4,
            num_generations=4,
            max_completion_length=16,
            logging_steps=1,
            log_completions=True,
            save_strategy="no",
            use_cpu=True,
            bf16=False,
        ),
    )
    trainer.add_callback(
        cotgraph.ReasoningCallback(trainer=trainer, probe_questions=[QUESTION], probe_tokens=8)
    )
    trainer.train()
    log = pd.DataFrame(trainer.state.log_history).groupby("step").first()
    assert log["grad_norm"].max() > 0
    assert log["reasoning/words"].dropna().index.tolist() == [0, 3]

    traces = cotgraph.read_traces(tmp_path / "completions")
    words = cotgraph.Scorer().score(traces["text"])["words"].groupby(traces["group"]).sum()
    assert log["rewards/words_reward/mean"][1:].tolist() == pytest.approx(list(-0.1 * words / 4))
