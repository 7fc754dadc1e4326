"""Every option, declared once. The command line, the functions and run.json derive from these."""

import os
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from cotgraph import limits
from cotgraph.errors import CotgraphError

DEFAULT_OBSERVER = "HuggingFaceTB/SmolLM2-135M"
QUICK_OBSERVER = "sentence-transformers/all-MiniLM-L6-v2"

Split = Literal["lines", "raw-lines", "paragraphs", "sentences"]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
NameOrPath = Annotated[
    str, BeforeValidator(lambda name: os.fspath(name) if isinstance(name, os.PathLike) else name)
]
OneOrMany = BeforeValidator(
    lambda value: [value] if isinstance(value, str) or not hasattr(value, "__iter__") else value
)


class Options(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, defer_build=True
    )

    @classmethod
    def check(cls, given: dict[str, Any]) -> Self:
        try:
            return cls(**given)
        except ValidationError as error:
            raise CotgraphError(cls._explain(error)) from None

    @classmethod
    def _explain(cls, error: ValidationError) -> str:
        fault = error.errors()[0]
        name = fault["loc"][0]
        if fault["type"] == "extra_forbidden":
            return f"There is no option {name}. The options are {', '.join(cls.model_fields)}."
        if fault["type"] == "missing":
            return f"The option {name} is required."
        return f"{name} cannot be {fault['input']!r}. {fault['msg']}."

    def given(self) -> dict[str, Any]:
        """The options that the user set, as keyword arguments."""
        return self.model_dump(exclude_unset=True)


class ReadOptions(Options):
    text_field: str | None = None
    """The field that holds the trace. Dotted paths reach into nested records."""
    question_field: str | None = None
    """The field that holds the question."""
    gold_field: str | None = None
    """The field that holds the reference answer."""
    correct_field: str | None = None
    """The field that says whether the answer is right."""
    group_field: str | None = None
    """The field that names the group. By default `group`, else the file's name."""
    limit: Annotated[int, Field(ge=1)] | None = None
    """Take only the first N traces of each file."""
    skip_bad_rows: bool = False
    """Skip and count the rows that cannot be read, instead of stopping at the first."""


class StepOptions(ReadOptions):
    split: Split = "lines"
    """How to split a trace into steps."""


class AnalyzeOptions(StepOptions):
    model: NameOrPath = DEFAULT_OBSERVER
    """The observer: a causal language model or a sentence encoder, by hub id or folder. The quick choice is sentence-transformers/all-MiniLM-L6-v2."""  # noqa: E501
    depth: Annotated[list[Annotated[float, Field(ge=0, le=1)]], Field(min_length=1), OneOrMany] = [
        0.9
    ]
    """How deep in the observer to look, from 0 to 1. May be repeated."""
    k: Annotated[list[Annotated[int, Field(ge=1, le=limits.K)]], Field(min_length=1), OneOrMany] = [
        200
    ]
    """The number of nodes in the codebook. May be repeated."""
    codebook: NameOrPath = "shared"
    """`shared` by all groups, `per-group`, or the folder of a run whose codebook and observer to reuse."""  # noqa: E501
    window: Annotated[int, Field(ge=16)] | None = None
    """Read long traces in windows of this many tokens. By default, the observer's context."""
    seed: Seed = 0
    """Seeds the codebook, the comparison and the map."""
    device: str = "auto"
    """auto, cpu, cuda, cuda:N or mps."""
    trust_remote_code: bool = False
    """Let the observer run Python code from its own repository."""
    discard_vectors: bool = False
    """With a reused codebook, store each step's node but not its vector."""
    ray_address: str | None = None
    """Have this running Ray cluster read the traces."""


class CompareOptions(Options):
    baseline: Annotated[
        str | None, BeforeValidator(lambda name: name if name is None else str(name))
    ] = None
    """The group that the others are held against. By default, the first."""
    by: str = "group"
    """The trace column whose values are the groups, such as `correct`."""
    within: str | None = None
    """Compare separately for each value of this trace column."""
    seed: Seed = 0
    """Seeds the controls and the resampling."""


Concurrency = Annotated[int, Field(ge=1, le=1024)]


class LabelOptions(Options):
    base_url: str
    """An OpenAI-compatible server, such as http://localhost:8000/v1. It is sent steps of your traces, and OPENAI_API_KEY if that is set."""  # noqa: E501
    model: str
    """The model's name on that server."""
    depth: float | None = None
    """Label only this depth's nodes."""
    k: int | None = None
    """Label only this k's nodes."""
    concurrency: Concurrency = 8
    """Requests in flight at once."""


class SamplingOptions(Options):
    max_tokens: Annotated[int, Field(ge=1)] = 8192
    """The most tokens in a trace."""
    temperature: Annotated[float, Field(ge=0)] = 0.6
    """0 is greedy. No repetition penalty is applied, since one would distort the cycles."""
    top_p: Annotated[float, Field(gt=0, le=1)] = 0.95
    """The share of probability to sample from."""
    concurrency: Concurrency = 16
    """Traces written at once: a local model's batch, or a server's requests in flight."""
    seed: Seed = 0
    """Seeds the choice of questions and the sampling."""


class GenerateOptions(SamplingOptions):
    model: NameOrPath
    """A hub id or folder or, with --base-url, the model's name on that server."""
    base_url: str | None = None
    """An OpenAI-compatible server, such as http://localhost:8000/v1. It is sent OPENAI_API_KEY if that is set."""  # noqa: E501
    samples: Annotated[int, Field(ge=1)] = 1
    """Traces for each question."""
    limit: Annotated[int, Field(ge=1)] | None = None
    """Answer only a seeded choice of N questions."""
    prompt_style: Literal["auto", "chat", "plain"] = "auto"
    """`auto` uses the chat template if there is one. Say `plain` for a base model that ships a template, as Qwen's do, or that is on a server."""  # noqa: E501
    question_field: str | None = None
    """The field of a file that holds the question."""
    gold_field: str | None = None
    """The field of a file that holds the reference answer."""
    device: str = "auto"
    """auto, cpu, cuda, cuda:N or mps."""
    trust_remote_code: bool = False
    """Let the model run Python code from its own repository."""


class EmbedOptions(Options):
    depth: float | None = None
    """Which of the run's depths to use. By default, the one nearest 0.9."""
    k: int | None = None
    """Which of the run's values of k to use. By default, the one nearest 200."""
    epochs: Annotated[int, Field(ge=0)] = 20
    """Passes over the graphs. 0 leaves the autoencoder untrained."""
    seed: Seed = 0
    """Seeds the training."""
    device: str = "auto"
    """auto, cpu, cuda, cuda:N or mps."""


class PredictOptions(Options):
    save: NameOrPath | None = None
    """Also fit a predictor on all the labelled traces, and store it in this new folder."""
    predictor: NameOrPath | None = None
    """Score each trace with this stored predictor instead."""
    seed: Seed = 0
    """Seeds the folds and the intervals."""


class SelectOptions(Options):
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
    max_tokens: Annotated[int, Field(ge=1)] | None = None
    """Take no trace longer than this, in the observer's tokens and without its question."""
    depth: float | None = None
    """Which of the run's depths to use. By default, the one nearest 0.9."""
    k: int | None = None
    """Which of the run's values of k to use. By default, the one nearest 200."""
    seed: Seed = 0
    """Seeds ties and random choices."""


class WatchOptions(Options):
    every: Annotated[int, Field(ge=1)] = 50
    """Measure the reasoning every so many training steps."""
    probes: Annotated[int, Field(ge=1)] = 16
    """How many questions to answer each time."""
    probe_questions: NameOrPath | None = None
    """A benchmark or a file to draw them from. By default, the watched run's questions."""
    probe_tokens: Annotated[int, Field(ge=1)] = 2048
    """The most tokens in an answer."""
    observer_device: str = "cpu"
    """Where the observer runs. The default leaves the GPU's memory to training."""


class FinetuneOptions(WatchOptions, ReadOptions):
    model: NameOrPath
    """The model to start from, by hub id or folder."""
    epochs: Annotated[float, Field(gt=0)] = 5
    """Passes over the traces."""
    max_steps: Annotated[int, Field(ge=1)] | None = None
    """Train for this many steps instead."""
    learning_rate: Annotated[float, Field(gt=0)] = 1e-5
    """The peak of the cosine schedule."""
    batch_size: Annotated[int, Field(ge=1)] = 8
    """Examples in a step, over all processes."""
    max_tokens: Annotated[int, Field(ge=1)] = 32768
    """The longest example, or the model's context if that is less. None is ever cut."""
    drop_long: bool = False
    """Leave out longer examples, instead of stopping."""
    lora_rank: Annotated[int, Field(ge=1)] | None = None
    """Train LoRA adapters of this rank, not the whole model."""
    save_every: Annotated[int, Field(ge=1)] = 100
    """Steps between checkpoints."""
    watch: NameOrPath | None = None
    """A run whose observer and codebook measure the reasoning during training."""
    report_to: str | None = None
    """Also log to tensorboard, wandb or another of the trainer's integrations."""
    seed: Seed = 0
    """Seeds the training."""
    device: Literal["auto", "cpu"] = "auto"
    """Choose among GPUs with `accelerate launch`."""
    trust_remote_code: bool = False
    """Let the model run Python code from its own repository."""
