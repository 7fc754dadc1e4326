import pytest
import torch

from cotgraph.models import loading


@pytest.mark.parametrize("free_bytes", [1e3, 1e9])
def test_a_model_that_spills_from_the_gpu_says_so(tiny_model, monkeypatch, caplog, free_bytes):
    """With no GPU at hand, every weight lands on the CPU wherever it was sent."""
    load = loading.load_weights
    monkeypatch.setattr(loading, "choose_device", lambda name: torch.device("cuda"))
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (free_bytes, 1e9))
    monkeypatch.setattr(
        loading, "load_weights", lambda *given, **how: load(*given, **how | {"device_map": "cpu"})
    )
    loading.load_model(tiny_model, device="cuda", trust_remote_code=False, dtype=torch.float32)
    assert ("100% of its weights stay on the CPU" in caplog.text) == (free_bytes < 1e9)
