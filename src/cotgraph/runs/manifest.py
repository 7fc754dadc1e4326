"""run.json: what a run holds, and how it was made."""

import json
from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel

from cotgraph.errors import CotgraphError
from cotgraph.observer.spec import ObserverSetup, ObserverSpec, Precision
from cotgraph.runs import upgrade
from cotgraph.runs.options import AnalyzeOptions
from cotgraph.saving import locate, write_file
from cotgraph.version import __version__

MANIFEST = "run.json"
_LIBRARIES = ("torch", "transformers", "tokenizers", "numpy", "numba", "pandas", "scikit-learn")


class Codebook(BaseModel, frozen=True):
    depth: float
    layer: int
    k: int
    hash: str

    @property
    def file(self) -> str:
        return f"codebook-layer{self.layer}-k{self.k}.safetensors"


class Analysis(BaseModel):
    id: str
    """Changes whenever the traces or their paths do."""
    settings: AnalyzeOptions
    tables_format: int = upgrade.RUN.number
    """The format of the files beside run.json, which are upgraded when one is first read."""
    own_kinds: list[str] | None = None
    """The kinds that --kinds fitted, if the shipped ones are not used."""
    observer: ObserverSpec
    precision: Precision
    vectors: str
    """The folder under vectors/, and so the key of its setup in the manifest."""
    shards: list[str]
    groups: list[str]
    per_group: bool
    codebooks: list[Codebook]
    versions: dict[str, str]


class Manifest(BaseModel):
    product: str = "cotgraph"
    format: int = upgrade.RUN.number
    source_groups: dict[str, str] = {}
    """By a hash of each file's path, the group named after it, which never changes."""
    setups: dict[str, ObserverSetup] = {}
    """By folder under vectors/, how its traces are read. The one that was last used comes last."""
    analysis: Analysis | None = None
    """Absent until the tables are whole."""


def library_versions() -> dict[str, str]:
    return {"cotgraph": __version__} | {name: version(name) for name in _LIBRARIES}


def read_manifest(folder: Path) -> Manifest | None:
    """None if the folder is not a run."""
    path = locate(folder, MANIFEST)
    if not path.is_file():
        return None
    remedy = (
        "Restore it, or analyze into a new folder; copy vectors/ there first, and no trace is read "
        "again."
    )
    try:
        fields = json.loads(path.read_bytes())
        if not isinstance(fields, dict) or fields.get("product") != "cotgraph":
            return None
        return Manifest.model_validate(upgrade.RUN.migrate(fields, folder / MANIFEST, remedy))
    except ValueError as error:
        raise CotgraphError(f"{path} is damaged, or is not cotgraph's. {remedy}") from error


def write_manifest(folder: Path, manifest: Manifest) -> None:
    write_file(folder / MANIFEST, manifest.model_dump_json(indent=2) + "\n")
