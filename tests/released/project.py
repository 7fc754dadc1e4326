"""`format-N/project/`: a user's working folder, as a release left it (1: 1a3809b; 2: 980c476).

It holds an observer, a run, a study and two fine-tunings. Calls are made from inside it.
"""

import hashlib
import shutil
from pathlib import Path

RELEASED = Path(__file__).parent
# A run names its observer by its full path. This stands for the project's folder in those.
PLACE = "{project}"
FINETUNING = {
    "model": "observer",
    "max_steps": 4,
    "save_every": 2,
    "batch_size": 2,
    "learning_rate": 1e-2,
    "device": "cpu",
    "limit": 6,
}


def copy_project(number, folder):
    """A copy that is as if it had been made in `folder`."""
    shutil.copytree(RELEASED / f"format-{number}/project", folder)
    replace_in_manifests(folder, PLACE, folder.resolve().as_posix())
    return folder


def replace_in_manifests(folder, old, new):
    for manifest in folder.rglob("run.json"):
        manifest.write_text(manifest.read_text("utf-8").replace(old, new), "utf-8")


def hashes(folder, pattern="*"):
    return {
        file.relative_to(folder).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()
        for file in Path(folder).rglob(pattern)
        if file.is_file()
    }
