"""The observer's speed, memory and error, beside its rivals and the machine's matrix rate."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import median

import cyclopts
import numpy as np
import torch
from transformers import AutoModelForCausalLM, Qwen2Config

from benchmarks.observer import PAPER_DEPTHS
from benchmarks.observer.findings import errors, findings
from benchmarks.observer.limit import best_products
from benchmarks.observer.rivals import Reader, Rivals
from benchmarks.timing import interleaved, median_ratio, peak_gigabytes, seconds_of
from cotgraph import read_traces
from cotgraph.models.devices import choose_device
from cotgraph.observer.interface import ObservedTrace, Precision
from cotgraph.observer.loading import describe_observer, load_observer
from cotgraph.observer.spec import ObserverSetup
from cotgraph.options import PAPER_DEPTH
from cotgraph.runs.options import DEFAULT_OBSERVER
from cotgraph.text.steps import split_steps

app = cyclopts.App(help=__doc__)
app.command(findings)

QWEN_7B = {
    "vocab_size": 152064,
    "hidden_size": 3584,
    "intermediate_size": 18944,
    "num_attention_heads": 28,
    "num_key_value_heads": 4,
}
Round = Sequence[ObservedTrace]


@app.command
def speed(
    *files: Path,
    precision: Precision,
    model: str = DEFAULT_OBSERVER,
    limit: int = 40,
    rounds: int = 5,
    release: Path | None = None,
    openvino: Path | None = None,
) -> None:
    """Race on the first traces of each file. Each round has questions of its own.

    Parameters
    ----------
    release
        The src folder of commit 1a3809b, which always reads in float32.
    openvino
        An .xml file to keep the converted model in.
    """
    rivals, ours = _contenders(model, precision)
    readers = {"ours": ours, "plain call": rivals.plain_call(precision)}
    if release:
        readers["release"] = rivals.release(release)
    if openvino:
        readers["OpenVINO"] = rivals.openvino(precision, openvino, "LATENCY")
        readers["OpenVINO, in streams"] = rivals.openvino(precision, openvino, "THROUGHPUT")
    exact = "release" if release else "plain call"
    _race(rivals, readers, _rounds(files, limit, rounds), precision, "cpu", exact)


@app.command
def gpu(traces: int = 256, rounds: int = 5, device: str = "auto", blocks: int = 28) -> None:
    """A random model of Qwen2.5-7B's shape on made-up traces. Nothing is downloaded."""
    from tests.tiny import make_tokenizer, make_traces

    rows = make_traces(traces, lines=32)
    some = [ObservedTrace(row["question"], row["text"], split_steps(row["text"])) for row in rows]
    device = str(choose_device(device))
    with tempfile.TemporaryDirectory() as folder:
        with torch.device(device):
            config = Qwen2Config(**QWEN_7B, num_hidden_layers=blocks)
            AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
        make_tokenizer().save_pretrained(folder)
        rivals, ours = _contenders(folder, "bfloat16", device)
        readers = {"ours": ours, "plain call": rivals.plain_call("bfloat16", device)}
        _race(rivals, readers, [some] * rounds, "bfloat16", device, "plain call")


@app.command
def depths(*files: Path, precision: Precision, limit: int = 8, repeats: int = 3) -> None:
    """The paper's five depths against the deepest alone."""
    spec = describe_observer(DEFAULT_OBSERVER)
    observer = load_observer(ObserverSetup(spec, spec.context, precision), "cpu")
    read = partial(observer.read, *_rounds(files, limit, 1))
    layers = [spec.layer_at(depth) for depth in PAPER_DEPTHS]
    read(layers)
    seconds = interleaved({"five": lambda: read(layers), "one": lambda: read(layers[-1:])}, repeats)
    print(f"five depths against one: {median_ratio(seconds['five'], seconds['one']) - 1:+.1%}")


@app.command
def crowded(
    *files: Path,
    precision: Precision,
    model: str = DEFAULT_OBSERVER,
    limit: int = 8,
    release: Path | None = None,
) -> None:
    """The speed that is left beside one other process, which keeps a core busy."""
    rivals, ours = _contenders(model, precision)
    (traces,) = _rounds(files, limit, 1)
    readers = {"ours": ours} | ({"release": rivals.release(release)} if release else {})
    for read in readers.values():
        read(traces[:1])
    for name, read in readers.items():
        alone = seconds_of(partial(read, traces))
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
            try:
                beside = seconds_of(partial(read, traces))
            finally:
                other.kill()
        print(f"{name}: {alone:.1f} s alone, {beside:.1f} s beside it: {alone / beside:.0%}")


@app.command
def memory(file: Path, *, precision: Precision, tokens: int = 8000, plain: bool = False) -> None:
    """Peak memory on one long trace: the file's longest, cut to this many tokens."""
    rivals = _rivals(DEFAULT_OBSERVER)
    read = rivals.plain_call(precision) if plain else _contenders(DEFAULT_OBSERVER, precision)[1]
    ids = rivals.tokenizer(max(read_traces(file)["text"], key=len), verbose=False).input_ids
    text = rivals.tokenizer.decode(ids[:tokens])
    traces = [ObservedTrace("", text, split_steps(text))]
    taken, count = seconds_of(partial(read, traces)), rivals.tokens(traces)
    print(f"{count:,} tokens: {count / taken:.0f} tokens/s, {peak_gigabytes():.2f} GB")


def _rivals(model: str) -> Rivals:
    spec = describe_observer(model)
    return Rivals(spec, spec.layer_at(PAPER_DEPTH if spec.kind == "causal" else 1))


def _contenders(model: str, precision: Precision, device: str = "cpu") -> tuple[Rivals, Reader]:
    rivals = _rivals(model)
    observer = load_observer(ObserverSetup(rivals.spec, rivals.spec.context, precision), device)
    return rivals, lambda traces: observer.read(traces, [rivals.layer]).vectors[rivals.layer]


def _rounds(files: Sequence[Path], limit: int, count: int) -> list[Round]:
    table = read_traces(*files, limit=limit)
    return [
        [ObservedTrace(row.question, row.text, split_steps(row.text)) for row in rows.itertuples()]
        for _, rows in table.groupby(table["question"].factorize()[0] % count)
    ]


def _race(
    rivals: Rivals,
    readers: Mapping[str, Reader],
    rounds: Sequence[Round],
    precision: Precision,
    device: str,
    exact: str,
) -> None:
    vectors: dict[str, list[np.ndarray]] = {name: [] for name in readers}
    rates: list[float] = []
    rate = best_products(getattr(torch, precision), torch.device(device))

    def next_round(name: str) -> None:
        vectors[name].append(readers[name](rounds[len(vectors[name])]))

    for read in readers.values():
        read(rounds[0][:1])
    turns: dict[str, Callable[[], object]] = {name: partial(next_round, name) for name in readers}
    seconds = interleaved({"limit": lambda: rates.append(rate())} | turns, len(rounds))

    tokens = [rivals.tokens(traces) for traces in rounds]
    limit = max(rates) / rivals.spec.flops_per_token(rivals.layer)
    print(f"{sum(map(len, rounds))} traces, {sum(tokens):,} tokens, {device}, {precision}")
    print(f"limit: {limit:,.0f} tokens/s, at {max(rates) / 1e9:,.0f} GFLOP/s, ", end="")
    print(f"the best of the rounds (their median is {median(rates) / 1e9:,.0f})")
    for name in readers:
        pace = sum(tokens) / sum(seconds[name])
        ratios = np.divide(seconds[name], seconds["ours"])
        error = errors(np.concatenate(vectors[name]), np.concatenate(vectors[exact])).max()
        print(
            f"{name}: {pace:,.0f} tokens/s, {pace / limit:.0%} of the limit; ours is "
            f"{sum(seconds[name]) / sum(seconds['ours']):.2f} times as fast ({ratios.min():.2f} to "
            f"{ratios.max():.2f} by round); worst error beside the {exact}: {error:.2g}"
        )


if __name__ == "__main__":
    app()
