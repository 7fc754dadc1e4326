"""Loading a second model inside a job whose trained model is sharded."""

from collections.abc import Iterator
from contextlib import contextmanager

from accelerate.utils import patch_environment
from transformers.integrations import deepspeed


@contextmanager
def unsharded() -> Iterator[None]:
    """Within this, a model is loaded whole, by the process that asks for it.

    transformers holds ZeRO-3 and FSDP as settings of the process. Under the first it partitions
    every model that it loads, and under the second only one process gets any weights.
    """
    zero = deepspeed._hf_deepspeed_config_weak_ref
    deepspeed.unset_hf_deepspeed_config()
    try:
        with patch_environment(FSDP_CPU_RAM_EFFICIENT_LOADING="false"):
            yield
    finally:
        deepspeed._hf_deepspeed_config_weak_ref = zero
