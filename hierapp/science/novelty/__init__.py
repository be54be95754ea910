"""Which cells are of no known type, and which of those belong together."""
