"""What the observer's tests share: traces to read, and the plain call to hold them against."""

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from cotgraph.observer.interface import ObservedTrace
from cotgraph.observer.loading import describe_observer, load_observer
from cotgraph.observer.spec import ObserverSetup
from cotgraph.text.steps import split_steps
from tests.tiny import make_traces


def load(name, precision="float32", window=None, device="cpu", trust=False, **setup):
    spec = describe_observer(str(name), trust)
    return load_observer(
        ObserverSetup(spec, spec.window_for(window), precision, **setup), device, trust
    )


def trace(text, question="What is it?"):
    return ObservedTrace(question, text, split_steps(text))


def traces():
    """Short ones, pairs that share a question, and last a long one."""
    rows = make_traces(4, seed=1) + make_traces(4, lines=20, seed=2) + make_traces(1, lines=200)
    return [trace(row["text"], row["question"]) for row in rows]


def worst_error(vectors, expected):
    """A vector's error, over its distance from the mean of all."""
    spread = np.linalg.norm(expected - expected.mean(axis=0), axis=1)
    return (np.linalg.norm(vectors - expected, axis=1) / spread).max()


@torch.no_grad()
def plain_states(name, ids):
    """Every layer's states by the plain call, with the final norm taken out."""
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    final_norm = "ln_f" if hasattr(model.base_model, "ln_f") else "norm"
    setattr(model.base_model, final_norm, torch.nn.Identity())
    return [
        torch.cat(model(torch.tensor([one]), output_hidden_states=True).hidden_states)
        for one in ids
    ]


def plain_vectors(name, traces):
    tokenizer = AutoTokenizer.from_pretrained(name)
    encodings = [
        tokenizer(f"{one.question}\n{one.text}", return_offsets_mapping=True) for one in traces
    ]
    states = plain_states(name, [encoding.input_ids for encoding in encodings])
    vectors = []
    for one, encoding, layers in zip(traces, encodings, states, strict=True):
        taken, offsets = set(), np.array(encoding.offset_mapping)
        for start, end in one.spans + len(one.question) + 1:
            own = set(np.flatnonzero((offsets[:, 0] < end) & (offsets[:, 1] > start)).tolist())
            vectors.append(layers[:, sorted(own - taken)].mean(dim=1))
            taken |= own
    return torch.stack(vectors, dim=1).numpy()
