"""The options of `embed`."""

from pydantic import NonNegativeInt

from cotgraph.options import CodebookOptions, DeviceOptions, SeedOptions


class EmbedOptions(SeedOptions, DeviceOptions, CodebookOptions):
    epochs: NonNegativeInt = 20
    """Passes over the traces' graphs. 0 leaves the autoencoder untrained."""
