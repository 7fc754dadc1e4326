"""The observer's arithmetic: which precision a device runs well, and by which routine."""

import torch

from cotgraph.models.devices import choose_device, model_dtype
from cotgraph.observer.interface import Precision


def fastest_precision(device_name: str) -> Precision:
    """bfloat16 where the device has instructions for it, and float32 elsewhere."""
    if (device := choose_device(device_name)).type != "cpu":
        return "bfloat16" if model_dtype(device) == torch.bfloat16 else "float32"
    # oneDNN also accepts processors on which it only emulates bfloat16, such as Skylake. Every
    # processor with AMX has AVX512-BF16 too.
    native = torch.cpu._is_avx512_bf16_supported() and _has_onednn()
    return "bfloat16" if native and torch.ops.mkldnn._is_mkldnn_bf16_supported() else "float32"


def slowness_notice(precision: Precision, device_name: str) -> str:
    """What to tell a user whose run keeps a precision that this device lacks, else nothing."""
    if precision == "float32" or fastest_precision(device_name) == "bfloat16":
        return ""
    return (
        "This device has no bfloat16 instructions, so reading in bfloat16, as this run does, is "
        "slow here. --precision float32 is quicker, but reads every trace again, and cannot use a "
        "codebook that was fitted in bfloat16."
    )


def suits_onednn(dtype: torch.dtype) -> bool:
    """Whether oneDNN is this processor's quickest routine for products of this type."""
    if dtype == torch.bfloat16:
        return fastest_precision("cpu") == "bfloat16"
    # torch's default, MKL, leaves AVX-512 unused on AMD's processors. With AVX2 it is the quicker.
    return torch.backends.cpu.get_cpu_capability() == "AVX512" and _has_onednn()


def _has_onednn() -> bool:
    return bool(torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled)
