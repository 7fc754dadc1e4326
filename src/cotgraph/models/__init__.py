"""Finding and loading a language model, its tokenizer and its chat template."""
