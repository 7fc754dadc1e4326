"""The observer's speed, memory and agreement, beside its rivals and the machine's matrix rate."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import cyclopts
import pandas as pd
import torch
from transformers import AutoModelForCausalLM, Qwen2Config

import cotgraph
from benchmarks.observer.findings import codebooks, findings, node_agreement, observed
from benchmarks.observer.rivals import Rivals, ours, timed
from benchmarks.timing import seconds_of
from cotgraph.models.devices import choose_device
from cotgraph.observer.batches import map_in_threads
from cotgraph.observer.loading import describe_observer
from cotgraph.observer.networks.products import Product
from cotgraph.observer.spec import ObserverSetup, Precision
from cotgraph.options import PAPER_DEPTH
from cotgraph.runs.options import DEFAULT_OBSERVER, DEFAULT_OBSERVERS_WINDOW
from cotgraph.runs.vectors.worker import fastest_precision

app = cyclopts.App(help=__doc__)
app.command(findings)

QWEN_7B = {
    "vocab_size": 152064,
    "hidden_size": 3584,
    "intermediate_size": 18944,
    "num_attention_heads": 28,
    "num_key_value_heads": 4,
}


@app.default
def speed(
    data: Path,
    *,
    precision: Precision | None = None,
    model: str = DEFAULT_OBSERVER,
    short: int = 15,
    long: int = 4,
    plain: bool = False,
    converted: Path | None = None,
) -> None:
    """Tokens a second, peak memory and agreement, each reader in a process of its own.

    OpenVINO takes part where it is installed. It reads the same windows as the default.

    Parameters
    ----------
    short
        How many questions of the 32B GSM8K pair.
    long
        How many whole traces of AIME 2025, spread evenly over their lengths.
    plain
        Add the plain transformers call.
    converted
        An .xml file in which to keep OpenVINO's conversion of the model.
    """
    spec = describe_observer(model)
    window = spec.window_for(DEFAULT_OBSERVERS_WINDOW if model == DEFAULT_OBSERVER else None)
    setup = ObserverSetup(spec, window, precision or fastest_precision("cpu"))
    rivals = Rivals(setup, spec.layer_at(PAPER_DEPTH if spec.kind == "causal" else 1))
    gsm8k = cotgraph.read_traces(*sorted(data.glob("traces/gsm8k/*32b.jsonl")), limit=short)
    aime = cotgraph.read_traces(data / "traces/aime2025")
    aime = aime.sort_values("text", key=lambda texts: texts.str.len())
    spread = [len(aime) * (2 * number + 1) // (2 * long) for number in range(long)]
    sets = {"short": observed(gsm8k), "long": observed(aime.iloc[spread])}
    full = replace(setup, window=spec.context, layout="keep")
    readers = {
        "full context, layout kept": partial(ours, full, rivals.layer),
        "default": partial(ours, setup, rivals.layer),
    }
    with tempfile.TemporaryDirectory() as folder:
        if find_spec("openvino"):
            converted = converted or Path(folder, "model.xml")
            _in_a_process(rivals.convert, converted)
            for hint in ("LATENCY", "THROUGHPUT"):
                readers[f"OpenVINO, for {hint.lower()}"] = partial(rivals.openvino, converted, hint)
        if plain:
            readers["plain transformers"] = rivals.plain_call
        results = {name: _in_a_process(timed, load, sets) for name, load in readers.items()}
    rate = _matrix_rate(getattr(torch, setup.precision))
    limit = rate / spec.flops_per_token(rivals.layer)
    print(f"{setup.precision}: {rate / 1e9:,.0f} GFLOP/s, so at most {limit:,.0f} tokens/s")
    for size, traces in sets.items():
        tokens = rivals.tokens(traces)
        print(f"\n{size}: {len(traces)} traces, {tokens:,} tokens")
        print(_table({name: found[size] for name, found in results.items()}, tokens, limit))


@app.command
def gpu(traces: int = 256, device: str = "auto", blocks: int = 28) -> None:
    """A random model of Qwen2.5-7B's shape on made-up traces. Nothing is downloaded."""
    from tests.tiny import make_tokenizer, make_traces

    some, device = observed(pd.DataFrame(make_traces(traces, 32))), str(choose_device(device))
    with tempfile.TemporaryDirectory() as folder:
        with torch.device(device):
            config = Qwen2Config(**QWEN_7B, num_hidden_layers=blocks)
            AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
        make_tokenizer().save_pretrained(folder)
        spec = describe_observer(folder)
        rivals = Rivals(ObserverSetup(spec, spec.context, "bfloat16"), spec.layer_at(PAPER_DEPTH))
        loaders = {"ours": partial(ours, rivals.setup, rivals.layer), "plain": rivals.plain_call}
        for name, load in loaders.items():
            _, seconds, *_ = timed(partial(load, device), {"all": some})["all"]
            print(f"{name}: {rivals.tokens(some) / seconds:,.0f} tokens/s")


def _in_a_process(function: Callable, *arguments: object):
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        return pool.submit(function, *arguments).result()


def _table(results: dict[str, tuple], tokens: int, limit: float) -> str:
    """Agreement is that of the nodes with the first reader's, under other seeds."""
    reference = codebooks(next(iter(results.values()))[0], seeds=3)
    rows = {
        name: {
            "tokens/s": round(tokens / seconds),
            "of the limit": f"{tokens / seconds / limit:.0%}",
            "tokens a processor second": round(tokens / processor_seconds),
            "peak GB": round(gigabytes, 2),
            "agreement": round(node_agreement(reference, codebooks(vectors, seeds=3)), 3),
        }
        for name, (vectors, seconds, processor_seconds, gigabytes) in results.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").to_string()


def _matrix_rate(dtype: torch.dtype) -> float:
    """The best FLOP/s of either routine, on the observer's shapes and a square, in every thread."""
    threads, rates = torch.get_num_threads(), []
    for rows, inputs, outputs in [(768, 576, 1536), (768, 1536, 576), (1024, 1024, 1024)]:
        states, weight = (torch.randn(count, inputs).to(dtype) for count in (rows, outputs))
        for routine in (partial(torch.nn.functional.linear, weight=weight), Product(weight, None)):
            runners = [lambda given, routine=routine: len(routine(given))] * threads
            work = map_in_threads(runners, [states] * 32 * threads)
            routine(states)
            rates.append(64 * threads * rows * inputs * outputs / seconds_of(partial(list, work)))
    return max(rates)


if __name__ == "__main__":
    app()
