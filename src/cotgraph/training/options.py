"""The options of `finetune` and the callback."""

from pydantic import PositiveFloat, PositiveInt

from cotgraph.options import LoadOptions, NameOrPath, PhraseOptions, SeedOptions, TrustOptions
from cotgraph.traces.options import ReadOptions


class WatchOptions(PhraseOptions, TrustOptions):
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
    """A run whose observer and codebook add the graph metrics to what is measured in training.
    --probe-questions alone measures the text."""
