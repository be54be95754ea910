"""Icons, style sheet and tables that are installed with the package."""
