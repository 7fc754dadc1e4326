"""The version, apart from `__init__`, so that the lowest floors can know it."""

__version__ = "0.1.0"
