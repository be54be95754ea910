"""Figures that are drawn once, for the screen and for a file alike."""
