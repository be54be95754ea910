"""Let a cell's neighbours settle what its own few counts leave open."""

from __future__ import annotations

import numpy as np

from hierapp.science.classifying.sample import Sample
from hierapp.science.structure import mixed, softmax

# The neighbours' share in a cell's log chances, then in its chances, and then its cluster's.
SHARES = (0.45, 0.3, 0.2)
# The least chance, shared between all types, so that no cell outweighs its neighbours.
FLOOR = 0.005
# A cell stops listening to neighbours whose type it finds this much less likely, in logits.
OUT_OF_THE_QUESTION = 10.0


def smoothed(sample: Sample, logits: np.ndarray, allowed_chances: np.ndarray) -> np.ndarray:
    """A cell of a rare type has neighbours of other types, and keeps its own answer."""
    own = softmax(logits)
    gaps = (logits.max(axis=1, keepdims=True) - logits) / OUT_OF_THE_QUESTION
    conceivable = np.exp(-np.square(np.square(gaps)))

    def heeding(others: np.ndarray) -> np.ndarray:
        return (others * conceivable).sum(axis=1, keepdims=True)

    heed = heeding(sample.among_neighbours(own))
    # The floor keeps in order the types that a cell's label allows.
    logs = np.log(own + FLOOR * (1 + allowed_chances) / own.shape[1])
    chances = softmax(mixed(logs, sample.among_neighbours(logs), SHARES[0] * heed))
    chances = mixed(chances, sample.among_neighbours(chances), SHARES[1] * heed)
    in_cluster = sample.by_cluster(chances)[sample.clusters]
    return mixed(chances, in_cluster, SHARES[2] * heeding(in_cluster))
