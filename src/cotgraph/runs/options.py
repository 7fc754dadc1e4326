"""The options of `analyze`."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from cotgraph.options import (
    PAPER_DEPTH,
    PAPER_K,
    Depth,
    K,
    KindOptions,
    LoadOptions,
    NameOrPath,
    SeedOptions,
    as_list,
    as_name,
)
from cotgraph.traces.options import StepOptions

DEFAULT_OBSERVER = "HuggingFaceTB/SmolLM2-135M"
QUICK_OBSERVER = "sentence-transformers/all-MiniLM-L6-v2"
# Twice as quick on long traces as its whole context, and it moves fewer steps than another seed.
DEFAULT_OBSERVERS_WINDOW = 1024
# A change to any of these changes what the nodes are, so a run keeps them unless told.
INHERITED_OPTIONS = ("model", "depth", "split", "window", "k", "codebook", "seed")
# Any other value of `codebook` is a run to borrow one from.
FITTED_CODEBOOKS = ("shared", "per-group")


def _as_codebook(value: Any) -> Any:
    """A path is a run's folder, even if it is called `shared`."""
    return (
        str(Path(value).expanduser().absolute())
        if isinstance(value, os.PathLike)
        else as_name(value)
    )


class AnalyzeOptions(KindOptions, StepOptions, LoadOptions, SeedOptions):
    model: NameOrPath = DEFAULT_OBSERVER
    """The observer: a causal language model or a sentence encoder, by hub id or folder. The
    quick choice is sentence-transformers/all-MiniLM-L6-v2."""
    depth: Annotated[list[Depth], Field(min_length=1), BeforeValidator(as_list)] = [PAPER_DEPTH]
    """How deep in the observer to look, from 0 to 1. May be repeated."""
    k: Annotated[list[K], Field(min_length=1), BeforeValidator(as_list)] = [PAPER_K]
    """The number of nodes in the codebook. May be repeated."""
    codebook: Annotated[str, BeforeValidator(_as_codebook)] = "shared"
    """`shared` by all groups, `per-group`, or the folder of a run whose codebook and
    observer to use."""
    window: Annotated[int, Field(ge=16)] | None = None
    """Read long traces in windows of this many tokens. By default 1,024 for the default observer,
    and the whole context for any other."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """The observer's arithmetic. `auto` is that of the run or of --codebook, and for a new run
    the fastest that the device runs well."""
    layout: Literal["auto", "ignore", "keep"] = "auto"
    """Whether the observer sees thinking markers, blank lines and line endings. `auto` is as the
    run or --codebook has it, and for a new run `ignore`."""
    discard_vectors: bool = False
    """With another run's codebook, store each step's node but not its vector."""
    ray_address: str | None = None
    """Have this running Ray cluster read the traces."""

    @property
    def borrows_codebook(self) -> bool:
        return self.codebook not in FITTED_CODEBOOKS

    @property
    def local_device(self) -> str:
        """With Ray, `device` speaks of the workers, and this machine may have no such thing."""
        return "auto" if self.ray_address and self.device != "cpu" else self.device
