"""Where tensors live, and in what precision."""

import torch

from cotgraph.errors import CotgraphError


def choose_device(name: str = "auto") -> torch.device:
    """The named device if this machine has it; for `auto`, the fastest one present."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
    try:
        device = torch.device(name.lower())
    except RuntimeError:
        device = None
    if device is None or device.type not in ("cpu", "cuda", "mps"):
        raise CotgraphError(f"Unknown device {name!r}. Use auto, cpu, cuda, cuda:N or mps.")
    if (device.index or 0) >= torch.get_device_module(device.type).device_count():
        raise CotgraphError(f"This machine has no {name} device. Use --device cpu or auto.")
    return device


def model_dtype(device: torch.device) -> torch.dtype:
    """The precision to sample from or train a language model in, whatever its checkpoint says.

    Never float16, which overflows in Qwen models, and never bfloat16 on a CPU, where most
    processors emulate it at a tenth of float32's speed.
    """
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.bfloat16
    if device.type == "mps" and torch.backends.mps.is_macos_or_newer(14, 0):
        return torch.bfloat16
    return torch.float32


def has_bfloat16(name: str) -> bool:
    """Whether the named device has instructions for bfloat16 products."""
    if name != "cpu" and (device := choose_device(name)).type != "cpu":
        return model_dtype(device) == torch.bfloat16
    # oneDNN also accepts processors on which it only emulates bfloat16, such as Skylake. Every
    # processor with AMX has AVX512-BF16 too.
    native = torch.cpu._is_avx512_bf16_supported() and torch.backends.mkldnn.is_available()
    return bool(native and torch.ops.mkldnn._is_mkldnn_bf16_supported())


def is_out_of_memory(error: Exception) -> bool:
    # Only CUDA has a type for it; the CPU and MPS allocators raise a plain RuntimeError. MPS says
    # "Invalid buffer size" when one tensor is more than Metal allows.
    signs = ("can't allocate memory", "not enough memory", "out of memory", "Invalid buffer size")
    typed = isinstance(error, torch.OutOfMemoryError | MemoryError)
    return typed or any(sign in str(error) for sign in signs)
