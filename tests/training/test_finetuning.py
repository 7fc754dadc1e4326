import json
import os
import socket
import subprocess
import sys
from datetime import datetime
from functools import partial
from unittest.mock import Mock

import pandas as pd
import pytest
import torch
from accelerate import FullyShardedDataParallelPlugin
from safetensors.torch import load_file, save_file
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    LlavaConfig,
    LlavaForConditionalGeneration,
)

import cotgraph
from cotgraph import CotgraphError
from cotgraph.cli import main
from cotgraph.training import finetuning, trainer
from cotgraph.training.examples import NO_LOSS, Encoding, encode_examples
from tests.tiny import CHAT_TEMPLATE, make_tokenizer, make_traces, save_causal, write_jsonl

THOUGHT = "<think>\nWait, let me check.\n</think>\nFour."
# Like DeepSeek-R1's, this template deletes the reasoning from an assistant turn.
FORGETFUL = CHAT_TEMPLATE.replace("turn.content", "turn.content.split('</think>')[-1]")
TRACES = pd.DataFrame(make_traces(8))
WATCHING = {"every": 2, "probes": 3, "probe_tokens": 20}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """With dropout, so that any use of the random state by a bystander would show."""
    return save_causal(
        tmp_path_factory.mktemp("model"), config={"attention_dropout": 0.3}, chat_template=FORGETFUL
    )


@pytest.fixture
def train(model):
    defaults = {
        "model": model,
        "max_steps": 4,
        "batch_size": 2,
        "learning_rate": 1e-2,
        "device": "cpu",
    }
    return lambda out, **options: cotgraph.finetune(TRACES, out=out, **defaults | options)


def weights(folder):
    return load_file(f"{folder}/model.safetensors")


@pytest.mark.parametrize(
    ("template", "text", "prompt", "response"),
    [
        (FORGETFUL, THOUGHT, "<s><|user|>Q<|assistant|>", THOUGHT + "</s>"),
        (FORGETFUL, THOUGHT[8:], "<s><|user|>Q<|assistant|><think>\n", THOUGHT[8:] + "</s>"),
        (None, THOUGHT, "<s>Q\n", THOUGHT + "</s>"),
        (None, "<think>\nCut o", "<s>Q\n", "<think>\nCut o"),
    ],
)
def test_the_reasoning_survives_the_template_and_only_it_has_loss(template, text, prompt, response):
    tokenizer = make_tokenizer(adds_bos=True, chat_template=template)
    traces = cotgraph.read_traces(pd.DataFrame([{"question": "Q", "text": text}]))
    (example,) = encode_examples(traces, tokenizer, 999, False, Encoding())
    assert tokenizer.decode(example["input_ids"]) == prompt + response
    assert tokenizer.decode([token for token in example["labels"] if token != NO_LOSS]) == response


@pytest.mark.parametrize("read", [pd.DataFrame, cotgraph.read_traces])
def test_earlier_turns_and_tool_results_are_seen_and_not_learned(
    tmp_path, model, monkeypatch, read
):
    said = {"system": "Be brief.", "user": "Q", "assistant": "Add.", "tool": "4"}
    turns = [{"role": role, "content": content} for role, content in said.items()]
    rows = pd.DataFrame([{"messages": [*turns, {"role": "assistant", "content": "Four."}]}])
    make_trainer = Mock(side_effect=KeyboardInterrupt)
    monkeypatch.setattr(trainer, "make_trainer", make_trainer)
    with pytest.raises(KeyboardInterrupt):
        cotgraph.finetune(read(rows), out=tmp_path, model=model, device="cpu")
    (example,), tokenizer = make_trainer.call_args.args[:2]
    seen = tokenizer.decode(example["input_ids"])
    assert seen.startswith("<s><|system|>Be brief.<|user|>Q<|assistant|>")
    assert "<tool_response>\n4\n" in seen
    learned = tokenizer.decode([token for token in example["labels"] if token != NO_LOSS])
    assert learned.split() == ["Add.", "Four.</s>"]


def test_nothing_is_cut_silently_and_the_loss_is_on_the_response(tmp_path, tiny_model, caplog):
    rows = pd.DataFrame([{"question": "Why? " * 50, "text": "a b " * size} for size in (350, 2000)])
    options = {
        "out": tmp_path,
        "model": tiny_model,
        "max_steps": 1,
        "batch_size": 1,
        "device": "cpu",
    }
    with pytest.raises(CotgraphError, match=r"1 of 2 examples are over 2,048 tokens.*`drop_long`"):
        cotgraph.finetune(rows, **options)
    log = cotgraph.finetune(rows, drop_long=True, **options)
    assert "are left out" in caplog.text

    tokenizer = AutoTokenizer.from_pretrained(tiny_model)
    ids = torch.tensor([tokenizer.encode(f"{rows['question'][0]}\n{rows['text'][0]}</s>")])
    labels = ids.clone()
    labels[0, : len(tokenizer.encode(rows["question"][0] + "\n"))] = NO_LOSS
    assert log["num_tokens"][0] == ids.numel() > 1024
    expected = AutoModelForCausalLM.from_pretrained(tiny_model)(ids, labels=labels).loss.item()
    assert log["loss"][0] == pytest.approx(expected, rel=1e-4)


def test_watching_and_resuming_leave_the_result_unchanged(
    tmp_path, train, model, tiny_run, monkeypatch
):
    plain = train(tmp_path / "plain")
    assert not torch.equal(
        weights(tmp_path / "plain")["lm_head.weight"], weights(model)["lm_head.weight"]
    )

    def interrupt(self, args, state, control, **_):
        if state.global_step == 3:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(trainer._Housekeeping, "on_step_end", interrupt)
        train(tmp_path / "watched", watch=tiny_run, save_every=2, **WATCHING)
    with pytest.raises(CotgraphError, match="other learning_rate"):
        train(tmp_path / "watched", learning_rate=1)
    first_probe = (tmp_path / "watched/reasoning/probes/step-0.jsonl").stat().st_mtime_ns
    watched = train(tmp_path / "watched", watch=tiny_run, save_every=2, **WATCHING)

    assert (tmp_path / "watched/reasoning/probes/step-0.jsonl").stat().st_mtime_ns == first_probe
    torch.testing.assert_close(
        weights(tmp_path / "watched"), weights(tmp_path / "plain"), rtol=0, atol=0
    )
    assert watched["loss"].dropna().tolist() == plain["loss"].tolist()
    run = cotgraph.open_run(tmp_path / "watched/reasoning")
    assert run.summary()["group"].tolist() == ["step-0", "step-2", "step-4"]
    assert run.summary()["steps"].tolist() == watched["reasoning/steps"].dropna().tolist()
    assert (run.centroids() == tiny_run.centroids(depth=1, k=12)).all()


def test_a_finished_training_is_not_continued_and_only_its_last_checkpoint_can_resume(
    tmp_path, train
):
    first, again = (train(tmp_path, max_steps=2, save_every=1) for _ in range(2))
    assert first["step"].tolist() == again["step"].tolist() == [1, 2]
    assert [path.parent.name for path in tmp_path.glob("*/optimizer.pt")] == ["checkpoint-2"]
    assert len(list(tmp_path.glob("checkpoint-*/model.safetensors"))) == 2
    assert json.loads((tmp_path / "config.json").read_text())["use_cache"]


def test_a_base_model_is_told_to_stop_at_the_end_of_turn_that_it_learned(tmp_path, train):
    template = CHAT_TEMPLATE.replace("{{ eos_token }}", "<|user|>")
    train(tmp_path / "out", model=save_causal(tmp_path / "m", chat_template=template), max_steps=1)
    stops = json.loads((tmp_path / "out/generation_config.json").read_text())["eos_token_id"]
    assert sorted(stops) == [1, 2]


def test_a_start_that_fails_says_why_and_leaves_the_folder_free(tmp_path, train):
    folder = save_causal(tmp_path / "m")
    save_file(
        {n: w for n, w in weights(folder).items() if ".1." not in n}, f"{folder}/model.safetensors"
    )
    with pytest.raises(CotgraphError, match="lacks weights"):
        train(tmp_path / "out", model=folder)
    with pytest.raises(CotgraphError, match="not installed, or is misspelt"):
        train(tmp_path / "out", report_to="tensorbored")
    assert len(train(tmp_path / "out", max_steps=1)) == 1


def test_a_watched_run_cannot_turn_on_remote_code(tmp_path, train, run_copy):
    manifest = json.loads((run_copy.folder / "run.json").read_text())
    manifest["analysis"]["settings"]["trust_remote_code"] = True
    (run_copy.folder / "run.json").write_text(json.dumps(manifest))
    train(tmp_path / "out", watch=run_copy, max_steps=1, **WATCHING)
    watched = json.loads((tmp_path / "out/reasoning/run.json").read_text())
    assert watched["analysis"]["settings"]["trust_remote_code"] is False


def test_the_command_watches_a_phrase(tmp_path, model, capsys):
    data = write_jsonl(tmp_path / "t.jsonl", make_traces(2))
    flags = f"--out {tmp_path / 'out'} --model {model} --max-steps 1 --batch-size 1 --phrase the"
    assert main(["finetune", str(data), *flags.split()])
    assert "needs questions" in capsys.readouterr().err
    probing = ["--probe-questions", str(data), "--probe-tokens", "4"]
    assert not main(["finetune", str(data), *flags.split(), *probing])
    assert "says the" in capsys.readouterr().out


def test_lora_is_saved_as_a_whole_model(tmp_path, train, model):
    train(tmp_path, lora_rank=2, max_steps=2)
    before, after = weights(model), weights(tmp_path)
    changed = {name.split(".")[-2] for name in before if not torch.equal(before[name], after[name])}
    assert "q_proj" in changed
    assert "embed_tokens" not in changed
    with pytest.raises(CotgraphError, match="left alone"):
        train(model)


def test_a_sharded_state_dict_still_ends_in_a_whole_model(tmp_path, train, monkeypatch):
    """FSDP needs GPUs, so the trainer is told of it only when it comes to save."""

    def save_under_fsdp(sft, options):
        plugin = FullyShardedDataParallelPlugin(
            fsdp_version=2, state_dict_type="SHARDED_STATE_DICT", sync_module_states=False
        )
        monkeypatch.setattr(sft.accelerator.state, "fsdp_plugin", plugin, raising=False)
        sft.is_fsdp_enabled = True
        save_model(sft, options)

    save_model = trainer.save_model
    monkeypatch.setattr(trainer, "save_model", save_under_fsdp)
    train(tmp_path, max_steps=1)
    torch.testing.assert_close(weights(tmp_path), weights(tmp_path / "checkpoint-1"))


def test_a_template_that_tells_the_date_resumes_on_another_day(tmp_path, train, monkeypatch):
    dated = save_causal(tmp_path / "m", chat_template="{{ strftime_now('%d %b') }}" + CHAT_TEMPLATE)
    options = {"out": tmp_path / "out", "model": dated, "max_steps": 1}
    noon = datetime(2026, 3, 4, 12)
    with monkeypatch.context() as patch:
        patch.setattr(finetuning, "Encoding", partial(Encoding, today=noon.date()))
        train(**options)
    assert len(train(**options)) == 1

    path = tmp_path / "out/finetune.json"  # As format 1 wrote it, with no date.
    released = json.dumps({"format": 1, "recipe": json.loads(path.read_text())["recipe"]})
    path.write_text(released)
    with pytest.raises(CotgraphError, match="other examples"):
        train(**options)
    os.utime(path, (noon.timestamp(), noon.timestamp()))
    assert len(train(**options)) == len(train(**options)) == 1


def save_multimodal(folder):
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4}
    config = LlavaConfig(
        text_config={"model_type": "llama", "vocab_size": 512, "num_hidden_layers": 2, **sizes},
        vision_config={"image_size": 8, "patch_size": 4, "num_hidden_layers": 1, **sizes},
        image_token_id=511,
    )
    torch.manual_seed(0)
    LlavaForConditionalGeneration(config).save_pretrained(folder)
    make_tokenizer().save_pretrained(folder)
    return str(folder)


def test_two_processes_under_accelerate_match_one(tmp_path, tiny_run):
    """The model has a vision tower, which gets no gradient."""
    data = write_jsonl(tmp_path / "t.jsonl", make_traces(2))
    options = {
        "model": save_multimodal(tmp_path / "model"),
        "max_steps": 2,
        "batch_size": 2,
        "learning_rate": 0.01,
        "device": "cpu",
    }
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # accelerate starts CPU processes itself only through MPI, so torchrun's launcher is asked for.
    launch = [
        "-m",
        "accelerate.commands.launch",
        "--multi_gpu",
        "--num_processes",
        "2",
        "--main_process_port",
        port,
    ]
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in (options | WATCHING).items()]
    command = [
        sys.executable,
        *launch,
        "-m",
        "cotgraph",
        "finetune",
        data,
        "--out",
        tmp_path / "two",
        "--watch",
        tiny_run.folder,
        *flags,
    ]
    ended = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600)
    assert ended.returncode == 0, ended.stderr
    assert ended.stdout.count("loss") == 1

    log = cotgraph.finetune(data, out=tmp_path / "one", **options)
    history = json.loads((tmp_path / "two/checkpoint-2/trainer_state.json").read_text())[
        "log_history"
    ]
    assert (tmp_path / "two/checkpoint-2/rng_state_1.pth").exists()
    assert [entry["loss"] for entry in history if "loss" in entry] == pytest.approx(
        log["loss"].tolist(), rel=1e-3
    )
    assert len(cotgraph.open_run(tmp_path / "two/reasoning").summary()) == 2
