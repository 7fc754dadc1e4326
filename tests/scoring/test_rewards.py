import inspect
import math
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import cotgraph
from cotgraph import CotgraphError, Scorer
from tests.tiny import CHAT_TEMPLATE, LINES, make_tokenizer

LOOP = "Wait, let me add the two numbers again, as that may be wrong. " * 80
THINKING = "Two and three make five, so the answer is 5.\nLet me check that.\nYes, it holds."
REPLY = "The answer is \\boxed{5}."
SOUND = f"<think>\n{THINKING}\n</think>\n{REPLY}"
QUESTION = "What is 2 + 3?"
TRAINERS = ("trl", "verl", "verifiers", "openrlhf")
CHAT = [{"role": "user", "content": QUESTION}]


def said(role, content, **fields):
    return {"role": role, "content": content, **fields}


class Trainer:
    """What a reward sees of TRL's trainer. tests/training has the real one."""

    def __init__(self, tokenizer, **traits):
        vars(self).update(processing_class=tokenizer, logged={}, **traits)

    def log_metric(self, name, value):
        self.logged[name] = value

    def call(self, reward, completion_ids):
        texts = self.processing_class.batch_decode(completion_ids, skip_special_tokens=True)
        return reward(
            prompts=[CHAT] * len(texts),
            completions=[[said("assistant", text)] for text in texts],
            completion_ids=completion_ids,
            log_metric=self.log_metric,
        )


def earned(reward, texts, cut):
    """The rewards as its trainer asks for them, where the template opens the thinking."""
    pairs = list(zip(texts, cut, strict=True))
    if reward.trainer == "trl":
        return reward(
            prompts=[CHAT] * len(texts), completions=[[said("assistant", t)] for t in texts]
        )
    if reward.trainer == "verl":
        given = {"data_source": "sums", "ground_truth": "5", "extra_info": {"question": QUESTION}}
        return [reward(solution_str=text, **given) for text in texts]
    if reward.trainer == "verifiers":
        return [
            reward(
                prompt=CHAT, completion=[said("assistant", text)], state={"is_truncated": is_cut}
            )
            for text, is_cut in pairs
        ]
    prompt = f"<|user|>{QUESTION}<|assistant|><think>\n"
    queries = [prompt + text + ("" if is_cut else "<|im_end|>") for text, is_cut in pairs]
    return reward(queries, [prompt] * len(texts), ["5"] * len(texts))["rewards"].tolist()


def random_trace(rng, rounds):
    """Its thinking and its reply. It may state its answer early, and it may loop."""
    answer = rng.randint(1, 99)
    lines = [rng.choice(LINES).format(a=answer, b=rng.randint(1, 99)) for _ in range(12)]
    loop = [LINES[2]] * rounds
    reply = f"That leaves {answer} coins in the jar.\nThe answer is \\boxed{{{answer}}}."
    return "\n".join(lines[: rng.randint(1, 8)] + loop + lines[8:]), reply


def rewards_of(scorer, **keywords):
    return [scorer.reward(name, sign, **keywords) for name in scorer.metrics for sign in (1, -1)]


@pytest.mark.parametrize("markers", ["in the prompt", "in the completion", "special", "none"])
def test_nothing_unfinished_ranks_above_its_finished_trace(tiny_run, markers):
    opens = markers == "in the prompt"
    template = CHAT_TEMPLATE if opens else CHAT_TEMPLATE.replace("<think>\n", "")
    tokenizer = make_tokenizer(chat_template=template)
    tokenizer.add_special_tokens({"additional_special_tokens": ["[THINK]", "[/THINK]"]})
    opener, closer = {
        "in the prompt": ("", "\n</think>\n"),
        "in the completion": ("<think>\n", "\n</think>\n"),
        "special": ("[THINK]", "[/THINK]"),
        "none": ("", "\n"),
    }[markers]
    rng, end = random.Random(markers), [tokenizer.eos_token_id]
    rewards = rewards_of(Scorer(tiny_run, phrases=["let me check"]))
    for rounds in (0, 90):
        thinking, reply = random_trace(rng, rounds)
        whole = tokenizer.encode(opener + thinking + closer + reply)
        cuts = {*rng.sample(range(1, len(whole)), 6), *range(len(whole) - 20, len(whole) + 1, 4)}
        ended_early = ["", " \n", opener + closer]
        if closer.strip():
            ended_early += [f"{opener}{thinking}\n{reply}", opener + thinking + closer]
        ids = [whole + end, *(whole[:at] for at in cuts)]
        ids += [tokenizer.encode(text) + end for text in ended_early]
        trainer = Trainer(tokenizer)
        for reward in rewards:
            finished, *others = trainer.call(reward, ids)
            assert max(others) <= finished, reward
        assert trainer.logged["rollouts/unfinished"] == pytest.approx(1 - 1 / len(ids))
        assert trainer.logged["rollouts/truncated"] == pytest.approx(len(cuts) / len(ids))


@pytest.mark.parametrize("trainer", TRAINERS)
def test_nor_does_it_in_any_trainer_with_no_tokens_to_go_by(trainer):
    rng = random.Random(trainer)
    thinking, reply = random_trace(rng, 0)
    whole = f"{thinking}\n</think>\n{reply}"
    # Text alone cannot show a cut that falls at the end of one of the reply's sentences.
    cuts = [
        whole[:at]
        for at in (
            rng.randrange(len(thinking)),
            len(thinking),
            whole.index("jar.\nThe answer is \\"),
        )
    ]
    texts = [whole, *cuts, "", f"{thinking}\n{reply}", f"{thinking}\n</think>\n"]
    cut = [text in cuts for text in texts]
    scorer = Scorer(phrases=["let me check"])
    rewards = rewards_of(scorer, trainer=trainer)
    for reward in rewards if trainer == "trl" else rng.sample(rewards, 8):
        finished, *others = earned(reward, texts, cut)
        assert max(others) <= finished, reward
    share = scorer.score([whole], [QUESTION])["after_answer_share"][0]
    penalty = scorer.reward("after_answer_share", -1, trainer=trainer)
    assert earned(penalty, texts, cut) == pytest.approx([-share] + [-1] * 6)


def test_a_reward_is_the_weighted_metric_under_a_name():
    reward = Scorer().reward("repeated_share", weight=-2.0)
    share = Scorer().score([LOOP])["repeated_share"][0]
    assert share > 0.9
    assert reward(prompts=[QUESTION] * 2, completions=[LOOP, SOUND], gold=[5, 5]) == [-2 * share, 0]
    assert reward([LOOP]) == reward(completions=[LOOP]) == reward([QUESTION], [LOOP])
    assert reward(["42", "Paris", "<think>Hm.</think> 42"]) == [0, 0, 0]
    assert reward([]) == []
    assert reward.__name__ == "repeated_share_reward"
    assert Scorer(part="reply").reward("words").__name__ == "reply_words_reward"


def test_the_worst_of_a_count_is_the_groups_unless_the_group_is_split():
    tokenizer = make_tokenizer()
    ids = [tokenizer.encode(text) for text in ("So, so.</s>", "So.</s>", "So so so so so")]
    scorer = Scorer(phrases=["so"])
    penalty = scorer.reward("so", -1)
    assert Trainer(tokenizer).call(penalty, ids) == [-2, -1, -3]
    one_of_two = Trainer(tokenizer, args=SimpleNamespace(world_size=2), num_generations=6)
    assert one_of_two.call(penalty, ids) == [-2, -1, -100]
    assert one_of_two.call(scorer.reward("so", -1, worst=1.5), ids) == [-1.5, -1, -1.5]
    # With no `log_metric`, as in AsyncGRPO.
    told = scorer.reward("so", -1, tokenizer=tokenizer)
    assert told(completions=["So, so.", "So.", "So"], completion_ids=ids) == [-2, -1, -3]


def test_a_completion_that_ends_on_a_stop_string_has_finished():
    tokenizer = make_tokenizer()
    ids = [tokenizer.encode("<answer>5</answer>")]
    reward = Scorer().reward("has_loop", -1)
    assert Trainer(tokenizer, max_completion_length=99).call(reward, ids) == [0]
    assert Trainer(tokenizer, max_completion_length=len(ids[0])).call(reward, ids) == [-1]


def test_a_template_that_is_told_not_to_think_leaves_nothing_open():
    switch = "{% if enable_thinking is not false %}<think>\n{% endif %}"
    tokenizer = make_tokenizer(chat_template=CHAT_TEMPLATE.replace("<think>\n", switch))
    ids, reward = [tokenizer.encode(f"{REPLY}</s>")], Scorer().reward("has_loop", -1)
    assert Trainer(tokenizer).call(reward, ids) == [-1]
    assert Trainer(tokenizer, chat_template_kwargs={"enable_thinking": False}).call(
        reward, ids
    ) == [0]


@pytest.mark.parametrize(
    "completion",
    [
        [said("assistant", SOUND)],
        [said("assistant", [{"type": "text", "text": SOUND}])],
        [said("assistant", REPLY, reasoning_content=THINKING)],
        [said("assistant", REPLY, thinking=THINKING)],
        [said("assistant", SOUND), said("tool", LOOP)],
    ],
)
def test_a_conversation_earns_what_the_model_wrote_in_it(completion):
    prompt, scorer = [said("system", "Be brief."), *CHAT], Scorer()
    for metric in ("words", "after_answer_share", "repeated_share"):
        reward = scorer.reward(metric)
        assert reward([prompt], [completion]) == reward([QUESTION], [SOUND])


@pytest.mark.parametrize("tag", ["tool_call", "tool_response"])
def test_a_tools_tags_hide_nothing(tag):
    hidden = f"<{tag}>{LOOP}</{tag}>\n{REPLY}"
    called = [said("assistant", REPLY, tool_calls=[{"name": "add", "arguments": {"note": LOOP}}])]
    assert Scorer().reward("has_loop", -1)([hidden, called, REPLY]) == [-1, -1, 0]
    assert min(Scorer().reward("words")([hidden, called])) > 1000


def test_every_reward_is_finite_and_no_answer_is_no_way_out(tiny_run):
    odd = ["", " \n", None, [], [said("assistant", None)], "<think>", "\ud83d", "四。", LOOP]
    scorer = Scorer(tiny_run)
    for reward in rewards_of(scorer):
        values = reward(completions=odd)
        assert len(values) == len(odd)
        assert all(type(value) is float and math.isfinite(value) for value in values), reward

    unanswered = "<think>\nI wonder about it.</think> Who knows."
    for metric in ("after_answer_share", "answer_start"):
        sound, evasive = scorer.reward(metric, -1)([SOUND, unanswered])
        assert evasive < sound
    assert scorer.reward("after_answer_share", -1, missing=0.5)([unanswered, "<think>"]) == [
        -0.5,
        -1,
    ]


def test_several_rewards_measure_a_batch_once_and_log_it(monkeypatch):
    scorer, calls, logged = Scorer(phrases=["wait"]), [], {}
    score = scorer.score
    monkeypatch.setattr(scorer, "score", lambda *a, **k: calls.append(1) or score(*a, **k))
    rewards = [scorer.reward(name, -1) for name in ("has_loop", "check_share", "wait")]
    batch = {"completions": [SOUND, LOOP, "<think>Wait, two and"], "log_metric": logged.__setitem__}
    with ThreadPoolExecutor(3) as threads:
        values = list(threads.map(lambda reward: reward(**batch), rewards))
    assert values[2] == [0, -80, -81]
    assert len(calls) == 1
    assert logged["rollouts/says_wait"] == 27
    assert logged["rollouts/has_loop"] == logged["rollouts/truncated"] == pytest.approx(1 / 3)
    assert logged["rollouts/after_answer_share"] == score(SOUND)["after_answer_share"][0]
    assert rewards[2]([SOUND]) == [0]


CALLS = {
    "trl": lambda f: f(prompts=[QUESTION], completions=[SOUND], completion_ids=[[1]], states=[0]),
    "verl": lambda f: f("sums", SOUND, "5", None),
    "verifiers": lambda f: f(prompt=CHAT, completion=SOUND, answer="5", state={}, info={}),
    "openrlhf": lambda f: f([QUESTION + SOUND], [QUESTION], ["5"]),
}


@pytest.mark.parametrize("trainer", TRAINERS)
def test_a_call_in_another_trainers_form_names_that_trainer(trainer):
    reward = Scorer().reward("words", trainer=trainer)
    words = Scorer().score(SOUND)["words"][0]
    value = CALLS[trainer](pickle.loads(pickle.dumps(reward)))
    if trainer == "openrlhf":
        assert value["rewards"].tolist() == value["extra_logs"]["words"].tolist() == [words]
    else:
        assert value == ([words] if trainer == "trl" else words)
    for other in set(TRAINERS) - {trainer}:
        with pytest.raises(CotgraphError, match=f'trainer="{other}"'):
            CALLS[other](reward)


def test_verifiers_finds_one_rollouts_arguments_in_the_signature():
    reward = Scorer().reward("has_loop", -1, trainer="verifiers")
    assert list(inspect.signature(reward).parameters)[:3] == ["prompt", "completion", "state"]
    nodes = [SimpleNamespace(message=CHAT[0], sampled=False)]
    for is_truncated in (False, True):
        answer = [said("assistant", REPLY, reasoning_content=THINKING)]
        trace = SimpleNamespace(nodes=nodes, assistant_messages=answer, is_truncated=is_truncated)
        assert reward(trace=trace) == -is_truncated


def test_a_querys_prompt_is_not_counted_even_where_decoding_changed_it():
    reward = Scorer().reward("words", trainer="openrlhf")
    prompt = f"<|user|>{LOOP} What is it ?<|assistant|>"
    starts = [prompt, f"<s>{prompt}", prompt.replace(" ?", "?"), prompt[-60:]]
    values = reward([f"{start}It is five.</s>" for start in starts], [prompt] * 4, [None] * 4)
    assert values["rewards"].tolist() == [3] * 4


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Scorer().reward("loops"), "no metric loops.*has_loop"),
        (lambda: Scorer().reward("cycle_count"), "needs a run"),
        (lambda: Scorer().reward("words", math.nan), "finite"),
        (lambda: Scorer().reward("words", trainer="ppo"), "trl, verl, verifiers, openrlhf"),
        (lambda: Scorer().reward("words")(SOUND), "list of completions"),
        (lambda: Scorer().reward("words")(["a"], ["b", "c"]), "2 completions, but 1 prompts"),
        (lambda: Scorer().reward("words", trainer="verl")([SOUND]), "for verl.*solution_str"),
        (lambda: Scorer().reward("words", trainer="verifiers")([SOUND]), "needs a completion"),
    ],
)
def test_a_poor_reward_or_call_is_explained(call, words):
    with pytest.raises(CotgraphError, match=words):
        call()


def test_a_reward_travels_to_other_processes_without_its_observer(tiny_run):
    graph = cotgraph.Scorer(tiny_run).reward("diameter")
    before = len(pickle.dumps(graph))
    values = graph([SOUND, LOOP])
    assert len(pickle.dumps(graph)) < 1.01 * before
    assert pickle.loads(pickle.dumps(graph))([SOUND, LOOP]) == values
