"""Using the Hugging Face hub for downloads alone, and doing without it when it does not answer."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url
from huggingface_hub.errors import HfHubHTTPError

SECONDS_TO_ANSWER = 5


def allow_only_downloads() -> None:
    """TRL sends a usage ping, and transformers asks a web service to convert old checkpoints."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    constants.HF_HUB_DISABLE_TELEMETRY = True  # The library has read its environment by now.


@contextmanager
def hub_or_cache(name: str) -> Iterator[None]:
    """Left alone, transformers retries a silent hub for every file, and then fails on some."""
    allow_only_downloads()
    was_offline = constants.HF_HUB_OFFLINE
    constants.HF_HUB_OFFLINE = was_offline or not (Path(name).is_dir() or _hub_answers(name))
    try:
        yield
    finally:
        constants.HF_HUB_OFFLINE = was_offline


def _hub_answers(name: str) -> bool:
    address = hf_hub_url(name, "config.json")
    try:
        get_hf_file_metadata(address, timeout=SECONDS_TO_ANSWER)
    except HfHubHTTPError as error:
        return error.response.status_code < 500
    except Exception:  # The types are those of an HTTP library, which changes between releases.
        return False
    return True


def find_file(name: str, file: str, revision: str = "main") -> Path | None:
    """One file of a model's folder or hub repository, if it has such a file."""
    from transformers.utils import cached_file

    path = cached_file(
        name,
        file,
        revision=revision,
        _raise_exceptions_for_missing_entries=False,
        _raise_exceptions_for_connection_errors=False,
    )
    return Path(path) if path else None


def read_settings(name: str, file: str, revision: str = "main") -> Any:
    """One of a model's JSON files. An absent one sets nothing."""
    path = find_file(name, file, revision)
    return json.loads(path.read_bytes()) if path else {}
