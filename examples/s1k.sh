#!/usr/bin/env bash
# The paper's fine-tuning experiment: Qwen2.5-32B-Instruct on s1K and on s1K-1.1, then the
# reasoning graphs of their checkpoints. It needs eight GPUs of the H200 class. Each checkpoint
# holds 130 GB of float32 weights, so allow about 3 TB of disk. Run it from the repository's root.
set -euo pipefail

for data in s1K s1K-1.1; do
  accelerate launch --config_file examples/fsdp.yaml -m cotgraph \
    finetune "simplescaling/$data" --model Qwen/Qwen2.5-32B-Instruct --out "runs/$data"
done
cotgraph study examples/s1k.toml --out runs/s1k-study
