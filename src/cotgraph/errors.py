"""The one exception that users are meant to see."""


class CotgraphError(Exception):
    """Bad input or a bad option. The message names the place and the remedy."""
