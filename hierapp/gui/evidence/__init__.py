"""The panels that show why the tree and the labels are as they are."""
