"""The tree editor."""
