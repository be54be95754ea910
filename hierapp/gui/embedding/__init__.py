"""The picture of the cells, with its legend."""
