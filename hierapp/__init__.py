"""Learn, curate and apply one tree of cell types."""

__version__ = "0.1.0"
