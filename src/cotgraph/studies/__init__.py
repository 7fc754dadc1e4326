"""A grid of models, benchmarks, depths and checkpoints from one TOML file."""
