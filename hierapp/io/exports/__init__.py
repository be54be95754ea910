"""The files that hierapp hands back, one module a format."""
