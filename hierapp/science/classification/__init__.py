"""Which known type each cell is of. docs/methods.md has the equations."""
