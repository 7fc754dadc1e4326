import json
import shutil

import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

from cotgraph import CotgraphError
from cotgraph.models.loading import load_model, revision_of
from tests.tiny import make_tokenizer, save_causal

IDS = torch.arange(4, 24)[None]
ON_CPU = {"device": "cpu", "trust_remote_code": False}


@pytest.fixture
def lora(tmp_path):
    """The folder of a LoRA checkpoint, and its logits."""
    base = AutoModelForCausalLM.from_pretrained(save_causal(tmp_path / "base"))
    config = LoraConfig(r=4, target_modules="all-linear", init_lora_weights=False)
    adapted = get_peft_model(base, config).eval()
    adapted.save_pretrained(tmp_path / "lora")
    return tmp_path / "lora", adapted(IDS).logits.detach()


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 0.1)])
def test_a_lora_checkpoint_loads_as_it_is(lora, dtype, tolerance):
    folder, expected = lora
    model, tokenizer = load_model(str(folder), dtype=dtype, **ON_CPU)
    base, _ = load_model(str(folder.with_name("base")), **ON_CPU)
    change = (base(IDS).logits - expected).norm()
    assert (model(IDS).logits - expected).norm() < tolerance * change
    assert tokenizer.eos_token == "</s>"


def test_its_own_tokenizer_comes_before_its_bases(lora):
    folder, _ = lora
    make_tokenizer(chat_template="taught").save_pretrained(folder)
    assert load_model(str(folder), **ON_CPU)[1].chat_template == "taught"


def test_its_revision_follows_its_settings_and_its_base(lora):
    folder, _ = lora
    revisions = [revision_of(str(folder))]
    settings = folder / "adapter_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"lora_alpha": 99}))
    revisions.append(revision_of(str(folder)))
    save_causal(folder.with_name("base"), seed=1)
    revisions.append(revision_of(str(folder)))
    (folder / "trainer_state.json").write_text("{}")
    assert len(set(revisions)) == 3
    assert revision_of(str(folder)) == revisions[-1]


def test_a_missing_or_different_base_is_named(lora):
    folder, _ = lora
    save_causal(folder.with_name("base"), config={"hidden_size": 16})
    with pytest.raises(CotgraphError, match="does not fit its base"):
        load_model(str(folder), **ON_CPU)
    shutil.rmtree(folder.with_name("base"))
    with pytest.raises(CotgraphError, match="base_model_name_or_path"):
        load_model(str(folder), **ON_CPU)
