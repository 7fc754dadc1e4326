"""Supervised fine-tuning, and the callback that watches it."""
