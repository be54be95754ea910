"""Readers, exporters and the project bundle: one module a format."""
