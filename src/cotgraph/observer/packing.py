"""Two ways to lay a batch of windows before a causal model.

`arrange` gives the model's inputs, and for each window the shift from a position in its text to
a position in the flattened states.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from cotgraph.observer.batches import pad_right, plan_batches
from cotgraph.observer.tokens import Window

PACKED_ATTENTION = "cotgraph_packed"
# Longer windows go to torch's own causal kernel, which cannot take a shared prompt.
LONGEST_IN_STRIPS = 1024


class Padded:
    """Windows of like length in rows. Any architecture takes this."""

    def plan(self, windows: Sequence[Window], budget: int) -> Iterator[list[int]]:
        return plan_batches([len(window.ids) for window in windows], budget)

    def arrange(
        self, batch: Sequence[Window], device: torch.device
    ) -> tuple[dict[str, Any], list[int]]:
        # No token attends to the padding after it, so no mask is needed, and without one
        # attention takes its fused path.
        ids = pad_right([window.ids for window in batch], filler=int(batch[0].ids[-1]))
        return {"input_ids": ids.to(device)}, [row * ids.shape[1] for row in range(len(batch))]


class Segment(NamedTuple):
    own: slice
    prompt: slice
    """Earlier tokens that it also attends to."""


class Packed:
    """Windows end to end, with no padding. Answers to one question share its prompt."""

    def plan(self, windows: Sequence[Window], budget: int) -> Iterator[list[int]]:
        by_prompt: dict[bytes, list[int]] = {}
        for index, window in enumerate(windows):
            by_prompt.setdefault(_prompt_of(window), []).append(index)
        batch: list[int] = []
        filled = 0
        for answers in by_prompt.values():
            # Break between questions where that is enough.
            ahead = sum(len(windows[index].ids) for index in answers)
            for index in answers:
                length = len(windows[index].ids)
                if batch and filled + max(length, ahead) > budget:
                    yield batch
                    batch, filled = [], 0
                batch.append(index)
                filled, ahead = filled + length, 0
        yield batch

    def arrange(
        self, batch: Sequence[Window], device: torch.device
    ) -> tuple[dict[str, Any], list[int]]:
        ids, positions, segments, shifts = [], [], [], []
        prompts: dict[bytes, slice] = {}
        filled = 0
        for window in batch:
            prompt = slice(0, 0)
            if len(window.ids) <= LONGEST_IN_STRIPS:
                prompt = prompts.get(_prompt_of(window), prompt)
            prompts.setdefault(_prompt_of(window), slice(filled, filled + window.prompt_length))
            shared = prompt.stop - prompt.start
            ids.append(window.ids[shared:])
            positions.append(np.arange(shared, len(window.ids)))
            segments.append(Segment(slice(filled, filled + len(ids[-1])), prompt))
            shifts.append(filled - shared)
            filled += len(ids[-1])
        inputs = {
            "input_ids": torch.from_numpy(np.concatenate(ids))[None].to(device),
            "position_ids": torch.from_numpy(np.concatenate(positions))[None].to(device),
            "segments": segments,
        }
        return inputs, shifts


def _prompt_of(window: Window) -> bytes:
    return window.ids[: window.prompt_length].tobytes()
