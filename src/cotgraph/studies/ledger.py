"""What each of a study's outputs was made from, so that it is made again only if that changes."""

import json
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from cotgraph.hashing import digest
from cotgraph.models.loading import revision_of
from cotgraph.runs import upgrade

logger = logging.getLogger(__name__)

LEDGER = "study.json"


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / LEDGER
        self.made: dict[str, str] = {}
        self.revisions: dict[str, str | None] = {}
        """By file of sampled traces, the revision of the model for any rows that record none."""
        if self.path.exists():
            blank = json.dumps({"format": upgrade.STUDY.number, "made": {}, "revisions": {}})
            remedy = f"Replace its text with {blank}; stored work is used again."
            record = upgrade.STUDY.read(self.path, remedy)
            self.made, self.revisions = record["made"], record["revisions"]
        self._save()

    def make(self, outputs: Sequence[Path], inputs: object, work: Callable[[], object]) -> None:
        """Do the work, unless all its outputs are there and came from these inputs."""
        name, stamp = self.name_of(outputs[0]), digest(inputs)
        if all(output.exists() for output in outputs) and self.made.get(name) == stamp:
            return
        logger.info(f"Making {outputs[0]}.")
        self.made.pop(name, None)
        self._save()
        work()
        self.made[name] = stamp
        self._save()

    def first_revision(self, traces: Path, model: str) -> str | None:
        """The fingerprint that a model's folder had when this file was first met."""
        if (name := self.name_of(traces)) not in self.revisions:
            self.revisions[name] = revision_of(model) if Path(model).is_dir() else None
            self._save()
        return self.revisions[name]

    def name_of(self, output: Path) -> str:
        return output.relative_to(self.folder).as_posix()

    def _save(self) -> None:
        upgrade.STUDY.write(self.path, {"made": self.made, "revisions": self.revisions})
