"""The UNet over tiles of an adjacency matrix.

Activations are [K, S, S, channels]. Padding is zeroed before anything that mixes cells, so a
convolution sees the same border however much padding there is.
"""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from cotgraph.ddgae.data.tiles import TileStack

WIDTHS = (24, 40, 64)  # at a half, a quarter and an eighth of the tile's side
PAIR_WIDTH = 16
PLANES = 5


class UNet(nn.Module):
    def __init__(self, node_width: int, condition_width: int) -> None:
        super().__init__()
        steps = list(pairwise(WIDTHS))
        self.cells = nn.Linear(4 * PLANES, WIDTHS[0])
        self.rows = nn.Linear(2 * node_width, WIDTHS[0])
        self.columns = nn.Linear(2 * node_width, WIDTHS[0])
        self.down = nn.ModuleList(_Block(width, condition_width) for width in WIDTHS)
        self.shrink = nn.ModuleList(nn.Linear(4 * fine, coarse) for fine, coarse in steps)
        self.grow = nn.ModuleList(nn.Linear(coarse, 4 * fine) for fine, coarse in steps)
        self.up = nn.ModuleList(_Block(width, condition_width) for width in WIDTHS[:-1])
        self.logits = nn.Linear(WIDTHS[0], 4)
        self.sources = nn.Linear(node_width, PAIR_WIDTH)
        self.targets = nn.Linear(node_width, PAIR_WIDTH)

    def forward(self, tiles: TileStack, nodes: Tensor, conditions: Tensor) -> Tensor:
        """Edge logits [K, S, S], from node states [N, c] and a condition for each graph [B, d]."""
        *skips, hidden = self.descend(tiles, nodes, conditions)
        for level in reversed(range(len(skips))):
            hidden = skips[level] + _unfold(self.grow[level](hidden))
            hidden = self.up[level](hidden, conditions[tiles.owners], _mask(tiles, level))
        pairs = _gather(self.sources(nodes), tiles.rows) @ (
            _gather(self.targets(nodes), tiles.columns).mT
        )
        return _unfold(self.logits(hidden)).squeeze(-1) + pairs / math.sqrt(PAIR_WIDTH)

    def descend(self, tiles: TileStack, nodes: Tensor, conditions: Tensor) -> list[Tensor]:
        """The output of each level on the way down. The last is the middle block's."""
        hidden = self._stem(tiles, nodes)
        levels = []
        for level, block in enumerate(self.down):
            if level:
                hidden = self.shrink[level - 1](_fold(hidden))
            mask = _mask(tiles, level)
            hidden = block(hidden, conditions[tiles.owners], mask).mul_(mask)
            levels.append(hidden)
        return levels

    def _stem(self, tiles: TileStack, nodes: Tensor) -> Tensor:
        """Read 2 x 2 cells at a time: a layer at full size would cost more than all the rest."""
        in_pairs = (len(tiles.owners), tiles.side // 2, -1)
        rows: Tensor = self.rows(_gather(nodes, tiles.rows).reshape(in_pairs))
        columns: Tensor = self.columns(_gather(nodes, tiles.columns).reshape(in_pairs))
        patches: Tensor = self.cells(_fold(_planes(tiles)))
        return (patches + rows[:, :, None]).add_(columns[:, None])


class _Block(nn.Module):
    """A residual convolution that also sees the mean of each cell's row and column.

    In a picture only near pixels are related; in an adjacency matrix a whole row is one node.
    """

    def __init__(self, width: int, condition_width: int) -> None:
        super().__init__()
        self.condition = nn.Linear(condition_width, width)
        self.convolution = nn.Conv2d(width, width, kernel_size=3, padding=1)
        self.rows = nn.Linear(width, width, bias=False)
        self.columns = nn.Linear(width, width, bias=False)

    def forward(self, hidden: Tensor, conditions: Tensor, mask: Tensor) -> Tensor:
        # In place, since these passes over memory take as long as the convolution.
        active = (hidden + self.condition(conditions)[:, None, None]).mul_(mask).relu_()
        update: Tensor = self.convolution(active.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        rows, columns = (
            active.sum(axis, keepdim=True) / mask.sum(axis, keepdim=True).clamp(min=1)
            for axis in (2, 1)
        )
        return (update + hidden).add_(self.rows(rows)).add_(self.columns(columns))


def _planes(tiles: TileStack) -> Tensor:
    """What the UNet is told of each cell, [K, S, S, PLANES]."""
    adjacency = tiles.adjacency.float()
    # A convolution cannot see that an edge would close a triangle. A tile's square counts the
    # two-step walks, where its rows and columns are the same nodes.
    walks = (adjacency @ adjacency).log1p() * (tiles.offsets[:, :1, :1] == 0)
    offsets = tiles.offsets.float()
    planes = [adjacency, walks, 1 / (1 + offsets.abs()), offsets.sign(), torch.ones_like(adjacency)]
    inside = tiles.inside.float()
    return torch.stack([plane * inside for plane in planes], dim=-1)


def _mask(tiles: TileStack, level: int) -> Tensor:
    stride = 2 ** (level + 1)
    return tiles.inside[:, ::stride, ::stride, None].float()


def _gather(nodes: Tensor, indices: Tensor) -> Tensor:
    """Node states [N, c] at indices [K, S], and zeros where the index is -1."""
    return functional.embedding(indices.clamp(min=0), nodes) * (indices >= 0)[..., None]


def _fold(hidden: Tensor) -> Tensor:
    """[K, S, S, c] to [K, S/2, S/2, 4c]."""
    count, side, _, width = hidden.shape
    patches = hidden.reshape(count, side // 2, 2, side // 2, 2 * width)
    return patches.transpose(2, 3).flatten(3)


def _unfold(hidden: Tensor) -> Tensor:
    """[K, S, S, 4c] to [K, 2S, 2S, c]."""
    count, side, _, _ = hidden.shape
    patches = hidden.reshape(count, side, side, 2, -1)
    return patches.transpose(2, 3).reshape(count, 2 * side, 2 * side, -1)
