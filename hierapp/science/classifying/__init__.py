"""Tell which type each cell is, how sure that is, and whether it is of no known type."""
