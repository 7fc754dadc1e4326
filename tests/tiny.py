"""Tiny random models and made-up traces, so that most tests need no download."""

import json
import random

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

LINES = [
    "First I read the question again.",
    "So the total is {a} + {b} apples.",
    "Wait, let me check that.",
    "Multiply {a} by {b} to get the area.",
    "That leaves {a} coins in the jar.",
    "Hmm, maybe I should subtract {b} instead.",
    "The answer is {a}.",
]
CHAT_TEMPLATE = (
    "{{ bos_token }}{% for turn in messages %}<|{{ turn.role }}|>{{ turn.content }}"
    "{% if turn.role == 'assistant' %}{{ eos_token }}{% endif %}{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|><think>\n{% endif %}"
)


def make_traces(count, lines=8, seed=0, **fields):
    rng = random.Random(seed)

    def line():
        return rng.choice(LINES).format(a=rng.randint(1, 99), b=rng.randint(1, 99))

    return [
        {
            "question": f"What is {number} plus {number + 1}?",
            "text": "\n".join(line() for _ in range(rng.randint(lines // 2, lines * 2))),
            "gold": str(2 * number + 1),
            "correct": rng.random() < 0.6,
            **fields,
        }
        for number in range(count)
    ]


def write_jsonl(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def make_tokenizer(*, adds_bos=False, chat_template=None):
    core = Tokenizer(models.BPE())
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=420,
        special_tokens=["<s>", "</s>", "<|user|>", "<|assistant|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    core.train_from_iterator(LINES, trainer)
    if adds_bos:
        core.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core,
        bos_token="<s>",
        eos_token="</s>",
        pad_token="</s>",
        chat_template=chat_template,
    )


def save_causal(folder, architecture="llama", *, seed=0, config=(), **tokenizer_options):
    sizes = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 4}
    if architecture != "gpt2":
        sizes |= {"num_key_value_heads": 2, "intermediate_size": 64, "head_dim": 8}
    settings = transformers.AutoConfig.for_model(
        architecture,
        **sizes
        | {"vocab_size": 512, "max_position_embeddings": 2048, "initializer_range": 0.2}
        | {"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1}
        | dict(config),
    )
    torch.manual_seed(seed)
    model = transformers.AutoModelForCausalLM.from_config(settings)
    with torch.no_grad():  # Norms start as ones, which would hide a kernel that ignores them.
        for weight in model.parameters():
            if weight.ndim == 1:
                weight += 0.2 * torch.randn_like(weight)
    model.save_pretrained(folder)
    make_tokenizer(**tokenizer_options).save_pretrained(folder)
    return str(folder)


def save_sentence_encoder(folder, pooling="pooling_mode_mean_tokens", stages=("Normalize",)):
    config = transformers.BertConfig(
        vocab_size=512,
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=4,
        intermediate_size=64,
    )
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)
    make_tokenizer(adds_bos=True).save_pretrained(folder)
    modules = [
        {"path": f"{at}_{stage}" if at else "", "type": f"sentence_transformers.models.{stage}"}
        for at, stage in enumerate(["Transformer", "Pooling", *stages])
    ]
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps({pooling: True}))
    (folder / "sentence_bert_config.json").write_text(json.dumps({"max_seq_length": 24}))
    return str(folder)
