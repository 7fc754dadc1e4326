"""Every option, declared once. Flags, keywords, the reference and run.json derive from these."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt

from cotgraph import limits
from cotgraph.keywords import Options

DEFAULT_OBSERVER = "HuggingFaceTB/SmolLM2-135M"
QUICK_OBSERVER = "sentence-transformers/all-MiniLM-L6-v2"
PAPER_DEPTH = 0.9
PAPER_K = 200
# Any other value of `codebook` is a run to borrow one from.
FITTED_CODEBOOKS = ("shared", "per-group")


def _as_name(value: Any) -> Any:
    return os.path.expanduser(value) if isinstance(value, str | os.PathLike) else value  # noqa: PTH111


def _as_codebook(value: Any) -> Any:
    """A path is a run's folder, even if it is called `shared`."""
    return (
        str(Path(value).expanduser().absolute())
        if isinstance(value, os.PathLike)
        else _as_name(value)
    )


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) or not hasattr(value, "__iter__") else value


def _as_text(value: Any) -> Any:
    return value if value is None else str(value)


Split = Literal["lines", "raw-lines", "paragraphs", "sentences"]
Variant = Literal["default", "paper"]
NameOrPath = Annotated[str, BeforeValidator(_as_name)]
Depth = Annotated[float, Field(ge=0, le=1)]
K = Annotated[int, Field(ge=1, le=limits.K)]


# What several commands share.


class SeedOptions(Options):
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    """Fixes every random choice."""


class DeviceOptions(Options):
    device: str = "auto"
    """auto, cpu, cuda, cuda:N or mps."""


class TrustOptions(Options):
    trust_remote_code: bool = False
    """Let a model run Python code from its own repository."""


class LoadOptions(DeviceOptions, TrustOptions):
    """What it takes to load a model."""


class CodebookOptions(Options):
    depth: Depth | None = None
    """Which of the run's depths to use. By default, the one nearest 0.9."""
    k: K | None = None
    """Which of the run's values of k to use. By default, the one nearest 200."""


class ServerOptions(Options):
    base_url: str | None = None
    """An OpenAI-compatible server, such as http://localhost:8000/v1. It is sent OPENAI_API_KEY
    if that is set."""
    concurrency: Annotated[int, Field(ge=1, le=1024)] = 16
    """Replies in progress at once: a server's requests, or a local model's batch."""


class QuestionOptions(Options):
    question_field: str | None = None
    """The field that holds the question."""
    gold_field: str | None = None
    """The field that holds the reference answer."""


class ReadOptions(QuestionOptions):
    text_field: str | None = None
    """The field that holds the trace. Dotted paths reach into nested records."""
    correct_field: str | None = None
    """The field that says whether the answer is right."""
    group_field: str | None = None
    """The field that names the group. By default `group`, else the file's name."""
    limit: PositiveInt | None = None
    """Take only the first N traces of each file."""
    skip_bad_rows: bool = False
    """Skip and count the rows that cannot be read, instead of stopping at the first."""


class StepOptions(ReadOptions):
    split: Split = "lines"
    """How to split a trace into steps."""


# Help and the reference list these apart from a command's own.
COMMON_OPTIONS = ReadOptions.model_fields | LoadOptions.model_fields | SeedOptions.model_fields


# One class for each command.


class AnalyzeOptions(StepOptions, LoadOptions, SeedOptions):
    model: NameOrPath = DEFAULT_OBSERVER
    """The observer: a causal language model or a sentence encoder, by hub id or folder. The
    quick choice is sentence-transformers/all-MiniLM-L6-v2."""
    depth: Annotated[list[Depth], Field(min_length=1), BeforeValidator(_as_list)] = [PAPER_DEPTH]
    """How deep in the observer to look, from 0 to 1. May be repeated."""
    k: Annotated[list[K], Field(min_length=1), BeforeValidator(_as_list)] = [PAPER_K]
    """The number of nodes in the codebook. May be repeated."""
    codebook: Annotated[str, BeforeValidator(_as_codebook)] = "shared"
    """`shared` by all groups, `per-group`, or the folder of a run that lends its codebook and
    observer."""
    window: Annotated[int, Field(ge=16)] | None = None
    """Read long traces in windows of this many tokens. By default, the observer's context."""
    discard_vectors: bool = False
    """With another run's codebook, store each step's node but not its vector."""
    ray_address: str | None = None
    """Have this running Ray cluster read the traces."""

    @property
    def borrows_codebook(self) -> bool:
        return self.codebook not in FITTED_CODEBOOKS


class CompareOptions(SeedOptions):
    baseline: Annotated[str | None, BeforeValidator(_as_text)] = None
    """The group that the others are held against. By default, the first."""
    by: str = "group"
    """The trace column whose values are the groups, such as `correct`."""
    within: str | None = None
    """Compare separately for each value of this trace column."""


class LabelOptions(ServerOptions, CodebookOptions):
    base_url: str
    """The OpenAI-compatible server to send steps of your traces to, with OPENAI_API_KEY if that
    is set. Such as http://localhost:8000/v1."""
    model: str
    """The model's name on that server."""


class SamplingOptions(SeedOptions, ServerOptions):
    max_tokens: PositiveInt = 8192
    """The most tokens in a trace."""
    temperature: Annotated[float, Field(ge=0)] = 0.6
    """0 is greedy. A local model gets no top-k or repetition penalty, which would distort the
    cycles; a server may apply defaults of its own."""
    top_p: Annotated[float, Field(gt=0, le=1)] = 0.95
    """The share of probability to sample from."""


class GenerateOptions(SamplingOptions, QuestionOptions, LoadOptions):
    model: NameOrPath
    """A hub id or folder or, with --base-url, the model's name on that server."""
    samples: PositiveInt = 1
    """Traces for each question."""
    limit: PositiveInt | None = None
    """Answer only a seeded choice of N questions."""
    prompt_style: Literal["auto", "chat", "plain"] = "auto"
    """`auto` uses the chat template if there is one. Say `plain` for a base model that ships a
    template, as Qwen's do, or that is on a server."""


class EmbedOptions(SeedOptions, DeviceOptions, CodebookOptions):
    epochs: NonNegativeInt = 20
    """Passes over the traces' graphs. 0 leaves the autoencoder untrained."""


class PredictOptions(SeedOptions):
    save: NameOrPath | None = None
    """Also fit a predictor on all the labelled traces, and store it in this new folder."""
    predictor: NameOrPath | None = None
    """Score the traces with this stored predictor instead, and name each question's best."""


class SelectOptions(SeedOptions, CodebookOptions):
    by: str = "diameter"
    """A metric, of which the highest are taken, or `diversity` in the graph embedding."""
    lowest: bool = False
    """Take the lowest instead."""
    beyond_length: bool = False
    """Rank by what is left of the metric once length is accounted for."""
    only_correct: bool = False
    """Take only traces that are labelled right."""
    only_finished: bool = False
    """Take no trace that was cut off."""
    loop_free: bool = False
    """Take no trace that says one line more than three times."""
    one_per_question: bool = False
    """Take at most one trace for each question."""
    max_tokens: PositiveInt | None = None
    """Take no trace longer than this, in the observer's tokens and without its question."""


class WatchOptions(TrustOptions):
    every: PositiveInt = 50
    """Measure the reasoning every so many training steps."""
    probes: PositiveInt = 16
    """How many questions to answer each time."""
    probe_questions: NameOrPath | None = None
    """A benchmark or a file to draw them from. By default, the watched run's questions."""
    probe_tokens: PositiveInt = 2048
    """The most tokens in an answer."""
    observer_device: str = "cpu"
    """Where the observer runs. The default leaves the GPU's memory to training."""


class FinetuneOptions(WatchOptions, ReadOptions, LoadOptions, SeedOptions):
    model: NameOrPath
    """The model to start from, by hub id or folder."""
    epochs: PositiveFloat = 5
    """Passes over the traces."""
    max_steps: PositiveInt | None = None
    """Train for this many steps instead."""
    learning_rate: PositiveFloat = 1e-5
    """The peak of the cosine schedule."""
    batch_size: PositiveInt = 8
    """Examples in a step, over all processes."""
    max_tokens: PositiveInt = 32768
    """The longest example, or the model's context if that is less. None is ever cut."""
    drop_long: bool = False
    """Leave out longer examples, instead of stopping."""
    lora_rank: PositiveInt | None = None
    """Train LoRA adapters of this rank, not the whole model."""
    save_every: PositiveInt = 100
    """Steps between checkpoints."""
    report_to: str | None = None
    """Also log to tensorboard, wandb or another of the trainer's integrations."""
    watch: NameOrPath | None = None
    """A run whose observer and codebook measure the reasoning during training."""


class GraphTrainOptions(SeedOptions, DeviceOptions):
    epochs: NonNegativeInt = 40
    """Passes over the collection. 0 leaves the model untrained."""
    variant: Variant = "default"
    """`paper` is the model as published; `default` also keeps counts and labels."""
    node_label: str | None = "label"
    """The node attribute that holds a kind, such as an element; "" ignores labels."""
    node_features: str | None = "features"
    """The node attribute that holds a number or a vector; "" ignores features."""


class GraphEvaluateOptions(GraphTrainOptions):
    seeds: Annotated[int, Field(ge=1, le=100)] = 5
    """How many times to train and cross-validate, counting up from --seed."""
    graph_label: str = "label"
    """The graph attribute that holds the class."""
    plot: NameOrPath | None = None
    """A new .html file for a map of the first seed's embeddings."""


class GraphSampleOptions(SeedOptions, DeviceOptions):
    """Nothing beyond what it shares."""
