import pytest
import torch

from tests.released.project import copy_project


@pytest.fixture(params=[1, 2], ids="format-{}".format)
def project(request, tmp_path, monkeypatch):
    """A copy of a released project, as the working folder."""
    folder = copy_project(request.param, tmp_path / "project")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def tokens_read(monkeypatch):
    """Every token that any model has been given, seen from below all of cotgraph's code."""
    tokens, look_up = [], torch.nn.functional.embedding

    def record(ids, *arguments, **keywords):
        tokens.extend(ids.flatten().tolist())
        return look_up(ids, *arguments, **keywords)

    monkeypatch.setattr(torch.nn.functional, "embedding", record)
    return tokens
