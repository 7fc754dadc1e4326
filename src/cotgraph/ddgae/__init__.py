"""A discrete diffusion graph autoencoder for any graphs, after Wesego (arXiv 2501.13133).

A graph passes through the modules in this order:

    files -> schema -> ordering -> batches -> encoder -> noise -> decoder -> loss -> training

`embedder` is the scikit-learn estimator around them, and `reverse` makes graphs from encodings.
"""
