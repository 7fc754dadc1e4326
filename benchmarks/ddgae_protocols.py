"""The paper's model and ours, under the fair protocol and under that of the paper's code.

    python -m benchmarks.ddgae_protocols DATA/IMDB-BINARY DATA/PROTEINS --work protocols/

Fair: the model after its last epoch, on the folds of its seed. The authors': the best of the
checkpoints along the same training, by test score, on their folds (those of seed 0). An untrained
model has no checkpoints, so it gets the best of as many seeds, once, which shows what choosing
alone is worth. Embeddings, scores and the state of training are kept in --work, so the same command
resumes.
"""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd
import torch

from cotgraph import GraphEmbedder, read_graphs
from cotgraph.ddgae import evaluation
from cotgraph.ddgae.data.batches import Batch
from cotgraph.ddgae.data.graph import Graph
from cotgraph.ddgae.data.schema import Schema
from cotgraph.ddgae.networks.autoencoder import Autoencoder, Readout
from cotgraph.ddgae.options import Variant
from cotgraph.ddgae.training import Trainer

AUTHORS_FOLDS = 0


class Experiment:
    """One configuration on one collection."""

    def __init__(self, collection: Path, variant: Variant, work: Path) -> None:
        self.collection, self.variant = collection, variant
        self.prefix = work / f"{collection.stem}-{variant}"

    def scores(self, seed: int, epochs: int, checkpoints: int) -> Iterator[tuple[str, str, float]]:
        yield "untrained", "fair", self.accuracy(seed, 0, seed)
        if seed == 0:
            untrained = (self.accuracy(other, 0, AUTHORS_FOLDS) for other in range(checkpoints))
            yield "untrained", "authors'", max(untrained)
        stops = [epochs * (number + 1) // checkpoints for number in range(checkpoints)]
        self.train(seed, stops)
        yield "trained", "fair", self.accuracy(seed, epochs, seed)
        yield "trained", "authors'", max(self.accuracy(seed, e, AUTHORS_FOLDS) for e in stops)

    def train(self, seed: int, stops: list[int]) -> None:
        """Store the embeddings at each of these epochs."""
        if self.file(seed, stops[-1]).exists():
            return
        network, state = self.network(seed), Path(f"{self.prefix}-{seed}.checkpoint")
        trainer = Trainer(network, self.encoded[1], stops[-1], seed, state)
        for stop in stops:
            while len(trainer.losses) < stop:
                trainer.run_epoch(lambda *_: None)
            if not self.file(seed, stop).exists():
                np.save(self.file(seed, stop), self.embed(network))

    def accuracy(self, seed: int, epoch: int, folds: int) -> float:
        vectors = self.file(seed, epoch)
        if not (score := vectors.with_suffix(f".folds{folds}.txt")).exists():
            if not epoch and not vectors.exists():
                np.save(vectors, self.embed(self.network(seed)))
            classes = evaluation.classes_of(self.graphs, "label")
            score.write_text(str(evaluation.accuracy(np.load(vectors), classes, folds)))
        return float(score.read_text())

    def file(self, seed: int, epoch: int) -> Path:
        return Path(f"{self.prefix}-{seed}-{epoch}.npy")

    def network(self, seed: int) -> Autoencoder:
        return Autoencoder.seeded(self.encoded[0], self.variant, seed)

    @torch.inference_mode()
    def embed(self, network: Autoencoder) -> np.ndarray:
        """What `transform` would give. The default can read all graphs at once, up to rounding."""
        if network.as_published:
            return torch.stack([network.read(graph) for graph in self.encoded[1]]).numpy()
        batch, readout = Batch(self.encoded[1], network.device), Readout()
        encodings = network.encoder(batch)
        readout.fit(readings := torch.cat([encodings, network.decoder.read(batch, encodings)], 1))
        return readout(readings).numpy()

    @cached_property
    def graphs(self) -> list:
        return read_graphs(self.collection)

    @cached_property
    def encoded(self) -> tuple[Schema, list[Graph]]:
        # Like the authors, without the nodes' continuous attributes.
        edge_label = None if self.variant == "paper" else "label"
        schema = Schema.infer(self.graphs, "label", None, edge_label)
        return schema, schema.encode(self.graphs)


def main(
    *collections: Path,
    work: Path,
    variants: tuple[Variant, ...] = ("paper", "default"),
    seeds: int = 5,
    paper_epochs: int = 200,
    checkpoints: int = 20,
) -> None:
    """The defaults are the authors': 200 epochs, scored at every tenth."""
    work.mkdir(parents=True, exist_ok=True)
    epochs, rows = {"paper": paper_epochs, "default": GraphEmbedder.epochs}, []
    experiments = [Experiment(path, variant, work) for variant in variants for path in collections]
    for seed in range(seeds):
        for one in experiments:
            for scored in one.scores(seed, epochs[one.variant], checkpoints):
                rows.append((one.collection.stem, one.variant, *scored))
                print(f"seed {seed}", *rows[-1], flush=True)
    table = pd.DataFrame(rows, columns=["collection", "variant", "model", "protocol", "accuracy"])
    print(
        table.pivot_table(
            "accuracy", ["variant", "model"], ["collection", "protocol"], _spread, sort=False
        ).to_string()
    )


def _spread(seeds: pd.Series) -> str:
    return f"{seeds.mean():.1f} ± {seeds.std():.1f}".removesuffix(" ± nan")


if __name__ == "__main__":
    cyclopts.run(main)
