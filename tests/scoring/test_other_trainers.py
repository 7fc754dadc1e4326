"""The manual's rewards, through the calling code of verl, OpenRLHF and verifiers.

These are no dependencies, so each test is skipped where its trainer is not installed. Only the
modules that call rewards are loaded, which need no GPU, engine or cluster.
"""

import asyncio
import re
import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from cotgraph import Scorer
from tests.tiny import make_tokenizer

MANUAL = Path(__file__).parents[2] / "docs/training.md"
QUESTION = "What is 2 + 3?"
LOOP = "Wait, let me add the two numbers again, as that may be wrong. " * 80
REPLY = "\n</think>\nThe answer is \\boxed{5}."
# Sound, looping, cut off and empty, after a prompt that opens the thinking.
TEXTS = [f"Two and three make five.{REPLY}", LOOP + REPLY, "Two and three make five.", ""]
CUT = [False, False, True, False]
PENALTIES = pytest.approx([0, -0.97, -1, -1], abs=0.02)


@pytest.fixture
def load(monkeypatch):
    """Imports a module, without running the `__init__` of the `bare` packages above it."""

    def load(name, *bare):
        if not find_spec(name.partition(".")[0]):
            pytest.skip(f"{name} is not installed.")
        for package in bare:
            monkeypatch.setitem(sys.modules, package, module_from_spec(find_spec(package)))
        return import_module(name)

    return load


def file_from_the_manual(folder, trainer):
    blocks = re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    (code,) = (block for block in blocks if f'trainer="{trainer}"' in block)
    (folder / "reward.py").write_text(code)
    return str(folder / "reward.py")


def test_verl(tmp_path, load):
    loop = "verl.experimental.reward_loop"
    naive = load(f"{loop}.reward_manager.naive", loop)
    file = {"path": file_from_the_manual(tmp_path, "verl"), "name": "compute_score"}
    config = SimpleNamespace(reward={"custom_reward_function": file})
    compute_score = load("verl.trainer.ppo.reward").get_custom_reward_fn(config)
    tokenizer = make_tokenizer()

    async def earned(text, is_cut):
        ids = torch.tensor([tokenizer.encode(text if is_cut else f"{text}</s>")])
        row = {"data_source": "sums", "reward_model": {"ground_truth": "5"}}
        data = load("verl").DataProto.from_dict(
            {"responses": ids, "attention_mask": torch.ones_like(ids)},
            {name: np.array([value], object) for name, value in row.items()},
        )
        result = await naive.NaiveRewardManager(config, tokenizer, compute_score).run_single(data)
        return result["reward_score"] - (REPLY in text)

    assert [asyncio.run(earned(*pair)) for pair in zip(TEXTS, CUT, strict=True)] == PENALTIES


def test_openrlhf(tmp_path, load):
    agent = load("openrlhf.utils.agent", "openrlhf.utils")
    executor = agent.SingleTurnAgentExecutor(file_from_the_manual(tmp_path, "openrlhf"))
    tokenizer, sampling = make_tokenizer(), SimpleNamespace(max_tokens=9000, logprobs=None)

    def earned(text, is_cut):
        async def generate(*_, **__):
            ids = tokenizer.encode(text if is_cut else f"{text}</s>")
            reason = "length" if is_cut else "stop"
            return SimpleNamespace(outputs=[SimpleNamespace(token_ids=ids, finish_reason=reason)])

        prompt, engine = (
            f"<|user|>{QUESTION}<|assistant|><think>\n",
            SimpleNamespace(generate=generate),
        )
        output = asyncio.run(executor.execute(prompt, "5", sampling, 9999, tokenizer, engine))
        assert output["extra_logs"]["truncated"] == is_cut
        return torch.tensor([output["reward"]]).item()  # As its trainer stores it.

    assert list(map(earned, TEXTS, CUT)) == PENALTIES


def test_a_rubric_of_verifiers(load, caplog):
    verifiers = load("verifiers")
    if not find_spec("verifiers.rubrics"):
        pytest.skip("This release of verifiers has no rubrics.")
    states = [
        verifiers.State(
            prompt=[verifiers.UserMessage(content=QUESTION)],
            completion=[verifiers.AssistantMessage(content=text)],
            is_truncated=is_cut,
            answer="5",
            trajectory=[],
        )
        for text, is_cut in zip(TEXTS, CUT, strict=True)
    ]
    rubric = verifiers.Rubric([Scorer().reward("repeated_share", -1, trainer="verifiers")])
    asyncio.run(rubric.score_group(states))
    assert [state["metrics"]["repeated_share_reward"] for state in states] == PENALTIES

    # It turns any error into a reward of 0, so its log is all that a user sees.
    rubric = verifiers.Rubric([Scorer().reward("repeated_share", -1)])
    rubric.logger.addHandler(caplog.handler)
    asyncio.run(rubric.score_group(states))
    assert 'trainer="verifiers"' in caplog.text


def test_a_task_of_verifiers_v1(load):
    load("verifiers")
    if find_spec("verifiers.rubrics"):
        pytest.skip("This release of verifiers scores with rubrics.")
    tasks = load("verifiers.v1.task", "verifiers.v1")
    traces, types = load("verifiers.v1.trace"), load("verifiers.v1.types")
    penalty = Scorer().reward("repeated_share", -1, trainer="verifiers")

    class Sum(tasks.Task):
        @load("verifiers.v1.utils.decorators").reward
        async def no_loops(self, trace):
            return penalty(trace=trace)

    def earned(text, is_cut):
        nodes = [
            traces.MessageNode(message=types.UserMessage(content=QUESTION)),
            traces.MessageNode(
                message=types.AssistantMessage(content=text), parent=0, sampled=True
            ),
        ]
        calls = [traces.ModelCall(node=1, finish_reason="length" if is_cut else "stop")]
        trace = traces.Trace.model_construct(nodes=nodes, calls=calls)
        asyncio.run(Sum(tasks.TaskData(prompt=QUESTION)).score(trace))
        return trace.reward

    assert list(map(earned, TEXTS, CUT)) == PENALTIES
