import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    Mistral3Config,
    Mistral3ForConditionalGeneration,
)

from cotgraph import CotgraphError
from cotgraph.observer.interface import ObservedTrace
from cotgraph.observer.loading import describe_observer
from cotgraph.observer.spec import ObserverSpec
from cotgraph.text.steps import split_steps
from tests.observer.reading import load
from tests.tiny import make_tokenizer, save_causal, save_sentence_encoder


@pytest.mark.parametrize(
    ("blocks", "depths", "layers"),
    [
        (64, [0.1, 0.3, 0.5, 0.7, 0.9], [6, 19, 32, 45, 58]),
        (30, [0, 0.35, 0.75, 1], [0, 11, 23, 30]),
    ],
)
def test_depths_round_half_up(blocks, depths, layers):
    spec = ObserverSpec("m", "r", "causal", blocks, 8, 8, 8)
    assert [spec.layer_at(depth) for depth in depths] == layers


def test_a_folder_is_known_by_its_weights_not_its_name(tmp_path, tiny_model):
    copy = shutil.copytree(tiny_model, tmp_path / "copy")
    (copy / "eval_results.json").write_text("{}")
    assert describe_observer(str(copy)).revision == describe_observer(tiny_model).revision
    save_causal(copy, seed=1)
    assert describe_observer(str(copy)).revision != describe_observer(tiny_model).revision


def test_the_checkpoints_own_precision_is_not_inherited(tmp_path, tiny_model):
    copy = shutil.copytree(tiny_model, tmp_path / "copy")
    AutoModelForCausalLM.from_pretrained(tiny_model).bfloat16().save_pretrained(copy)
    assert load(copy).network.embedding.dtype == torch.float32


def test_remote_code_runs_only_when_asked_for(tmp_path, tiny_model):
    folder = shutil.copytree(tiny_model, tmp_path / "custom")
    (folder / "own.py").write_text(
        "from pathlib import Path\n"
        "from transformers import LlamaConfig, LlamaForCausalLM\n"
        f"Path({str(tmp_path / 'ran')!r}).touch()\n"
        "class Config(LlamaConfig):\n    model_type = 'own'\n"
        "class Model(LlamaForCausalLM):\n    config_class = Config\n"
    )
    config = json.loads((folder / "config.json").read_text())
    config |= {
        "model_type": "own",
        "auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"},
    }
    (folder / "config.json").write_text(json.dumps(config))

    with pytest.raises(CotgraphError, match="`trust_remote_code`"):
        describe_observer(str(folder))
    assert not (tmp_path / "ran").exists()
    assert len(load(folder, trust=True).network.blocks) == 4


def test_a_checkpoint_with_absent_weights_is_refused(tmp_path, tiny_model):
    folder = shutil.copytree(tiny_model, tmp_path / "partial")
    weights = load_file(Path(tiny_model) / "model.safetensors")
    del weights["model.layers.1.mlp.up_proj.weight"]
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(CotgraphError, match=r"lacks weights, such as model\.layers\.1"):
        load(folder)


def test_a_bare_encoder_is_refused(tmp_path):
    save_sentence_encoder(tmp_path)
    (tmp_path / "modules.json").unlink()
    with pytest.raises(CotgraphError, match="neither a causal"):
        describe_observer(str(tmp_path))


def test_an_unknown_device_is_refused(tiny_model):
    with pytest.raises(CotgraphError, match="Unknown device"):
        load(tiny_model, device="gpu")


def vectors_of(folder, layer):
    text = "First I read.\nThen I add."
    observer = load(folder)
    return observer.read([ObservedTrace("Why?", text, split_steps(text))], [layer]).vectors[layer]


def test_a_sentence_encoder_may_be_of_the_llama_family(tmp_path, tiny_model):
    save_sentence_encoder(tmp_path, pooling="pooling_mode_lasttoken")
    AutoModel.from_pretrained(tiny_model).save_pretrained(tmp_path)
    assert vectors_of(tmp_path, 4).shape == (2, 32)


def test_a_model_that_exists_only_with_a_vision_tower_reads_as_its_language_model(tmp_path):
    text_only = AutoModel.from_pretrained(save_causal(tmp_path / "text", "mistral"))
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2}
    vision = sizes | {"model_type": "pixtral", "num_hidden_layers": 4}
    model = Mistral3ForConditionalGeneration(
        Mistral3Config(text_config=text_only.config, vision_config=vision)
    )
    model.model.language_model.load_state_dict(text_only.state_dict())
    model.save_pretrained(tmp_path / "both")
    make_tokenizer().save_pretrained(tmp_path / "both")
    both, alone = (vectors_of(tmp_path / name, 3) for name in ("both", "text"))
    torch.testing.assert_close(both, alone, atol=1e-3, rtol=0)
