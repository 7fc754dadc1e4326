"""Ways from traces to step vectors, ours and its rivals'. Each tokenizes and pools."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

from benchmarks.timing import peak_gigabytes
from cotgraph.observer.interface import ObservedTrace
from cotgraph.observer.loading import load_observer
from cotgraph.observer.spec import ObserverSetup, ObserverSpec
from cotgraph.observer.tokens import tokenize, windows

Traces = Sequence[ObservedTrace]
Reader = Callable[[Traces], np.ndarray]
Inputs = tuple[np.ndarray, ...]
# From a list of a network's inputs to their states, each (texts, tokens, width).
Forward = Callable[[list[Inputs]], Iterable[np.ndarray]]

STEPS_PER_BATCH = 32  # sentence-transformers' default.


def ours(setup: ObserverSetup, layer: int, device: str = "cpu") -> Reader:
    observer = load_observer(setup, device)

    def read(traces: Traces) -> np.ndarray:
        given = traces if setup.layout == "keep" else [one.without_layout() for one in traces]
        return observer.read(given, [layer]).vectors[layer]

    return read


def timed(load: Callable[[], Reader], sets: dict[str, Traces]) -> dict[str, tuple]:
    """For each set its vectors, seconds, processor seconds and the peak gigabytes so far."""
    read, found = load(), {}
    read(next(iter(sets.values()))[:2])
    for name, traces in sets.items():
        started, processor = time.perf_counter(), time.process_time()
        vectors = read(traces)
        seconds = time.perf_counter() - started, time.process_time() - processor
        found[name] = vectors, *seconds, peak_gigabytes()
    return found


@dataclass(frozen=True)
class Rivals:
    setup: ObserverSetup
    layer: int

    @property
    def spec(self) -> ObserverSpec:
        return self.setup.spec

    @cached_property
    def tokenizer(self):
        return AutoTokenizer.from_pretrained(self.spec.name)

    def tokens(self, traces: Sequence[ObservedTrace]) -> int:
        """Those of every trace as it was written, with its question; or of every distinct step."""
        if self.spec.kind == "sentence":
            return sum(map(len, self._distinct_steps(traces)[0]))
        return sum(len(one.prompt) + len(one.text) for one in tokenize(self.tokenizer, traces))

    def plain_call(self, device: str = "cpu") -> Reader:
        auto_class = AutoModel if self.spec.kind == "sentence" else AutoModelForCausalLM
        model = auto_class.from_pretrained(
            self.spec.name, dtype=getattr(torch, self.setup.precision)
        )
        model.to(device)

        @torch.inference_mode()
        def forward(batches: list[Inputs]) -> Iterator[np.ndarray]:
            for inputs in batches:
                tensors = (torch.from_numpy(array).to(device) for array in inputs)
                states = model(*tensors, output_hidden_states=True).hidden_states
                yield states[self.layer].float().cpu().numpy()

        return self._reader(forward)

    def openvino(self, converted: Path, hint: str) -> Reader:
        """With the hint LATENCY, a batch at a time. With THROUGHPUT, as many as it likes."""
        import openvino

        settings = {
            "INFERENCE_PRECISION_HINT": {"float32": "f32", "bfloat16": "bf16"}[
                self.setup.precision
            ],
            "PERFORMANCE_HINT": hint,
        }
        queue = openvino.AsyncInferQueue(openvino.compile_model(converted, "CPU", settings))

        def forward(batches: list[Inputs]) -> list[np.ndarray]:
            states = {}
            queue.set_callback(
                lambda done, at: states.update({at: done.get_output_tensor().data.copy()})
            )
            for at, inputs in enumerate(batches):
                queue.start_async(inputs, at)
            queue.wait_all()
            return [states[at] for at in range(len(batches))]

        return self._reader(forward)

    def convert(self, path: Path) -> None:
        import openvino

        if path.exists():
            return
        model = AutoModel.from_pretrained(self.spec.name, dtype=torch.float32, use_cache=False)
        ids = torch.arange(16)[None]
        example = (ids.repeat(2, 1), (ids < torch.tensor([[16], [9]])).long())
        if self.spec.kind == "causal":
            model.layers, model.norm = model.layers[: self.layer], torch.nn.Identity()
        with torch.no_grad():
            cut = _LastStates(model, causal=self.spec.kind == "causal").eval()
            converted = openvino.convert_model(cut, example_input=example[: 1 if cut.causal else 2])
        openvino.save_model(converted, path, compress_to_fp16=False)

    def _reader(self, forward: Forward) -> Reader:
        def in_windows(traces: Sequence[ObservedTrace]) -> np.ndarray:
            sequences, steps = [], 0
            for one in tokenize(self.tokenizer, [trace.without_layout() for trace in traces]):
                sequences += windows(one, self.setup.window, first_row=steps)
                steps += len(one.steps)
            sums, counts = np.zeros((steps, self.spec.width), np.float32), np.zeros((steps, 1), "f")
            states = forward([(window.ids[None],) for window in sequences])
            for window, (seen,) in zip(sequences, states, strict=True):
                for row, (start, stop) in zip(window.rows, window.ranges, strict=True):
                    sums[row] += seen[start:stop].sum(axis=0)
                    counts[row] += stop - start
            return sums / counts

        def single_steps(traces: Sequence[ObservedTrace]) -> np.ndarray:
            sequences, rows = self._distinct_steps(traces)
            batches = []
            for first in range(0, len(sequences), STEPS_PER_BATCH):
                padded = self.tokenizer.pad({"input_ids": sequences[first:][:STEPS_PER_BATCH]})
                batches.append((np.array(padded.input_ids), np.array(padded.attention_mask)))
            pairs = zip(batches, forward(batches), strict=True)
            sums = np.concatenate([(mask[:, None].astype("f") @ s)[:, 0] for (_, mask), s in pairs])
            return (sums / np.linalg.norm(sums, axis=1, keepdims=True))[rows]

        return single_steps if self.spec.kind == "sentence" else in_windows

    def _distinct_steps(self, traces: Sequence[ObservedTrace]) -> tuple[list[list[int]], list[int]]:
        """Their ids, the longest first, and for each step which of them it is."""
        steps = [step for trace in traces for step in trace.without_layout().steps()]
        distinct = list(dict.fromkeys(steps))
        encoded = self.tokenizer(distinct, truncation=True, max_length=self.spec.context).input_ids
        ids = dict(sorted(zip(distinct, encoded, strict=True), key=lambda pair: -len(pair[1])))
        places = {step: place for place, step in enumerate(ids)}
        return list(ids.values()), [places[step] for step in steps]


class _LastStates(torch.nn.Module):
    """A model as OpenVINO can trace it. transformers' own masks are made by code that it can't."""

    def __init__(self, model: torch.nn.Module, causal: bool) -> None:
        super().__init__()
        self.model, self.causal = model, causal

    def forward(self, ids: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        positions = torch.arange(ids.shape[1])
        seen = (positions[:, None] >= positions)[None] if self.causal else mask[:, None] > 0
        return self.model(ids, torch.where(seen, 0.0, -1e9)[:, None]).last_hidden_state
