"""How the same types look in another batch."""

from __future__ import annotations

import numpy as np

PSEUDO_EXPRESSION = 0.1


def gene_effects(
    means: np.ndarray, seen: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each gene's factor and offset, such that `means * factor + offset` is about `seen`.

    Both are types x genes. Capture scales a gene, while a stimulus or ambient RNA adds to it. The
    two are hard to tell apart, so each explains half.
    """
    before, after = weights @ means, weights @ seen
    factor = np.sqrt((after + PSEUDO_EXPRESSION) / (before + PSEUDO_EXPRESSION))
    return factor, after - before * factor


def say_of(sizes: np.ndarray) -> np.ndarray:
    """Each type's weight in a correction. A handful of cells may all be mistakes."""
    say = sizes / (sizes + 10) * np.sqrt(sizes) + 1e-12
    return (say / say.sum()).astype(np.float32)
