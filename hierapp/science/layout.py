"""Where to draw each cell: UMAP's graph and forces, with every cell moved at once by NumPy.

Positions are complex numbers, so that one gather fetches both coordinates.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from hierapp.model.progress import SILENT, Progress
from hierapp.science.neighbours import nearest

NEIGHBOURS = 15
# Each cell's neighbours are drawn this many times, by weight, and then used in turn.
DRAWS = 48
STEPS = 1000
REPULSIONS = 3
# Beyond this many cells a sample is laid out, and the others settle among their neighbours.
MOST_MOVED = 100_000


def principal_plane(latent: np.ndarray) -> np.ndarray:
    """The first two principal components, which are there at once."""
    sample = latent[:: len(latent) // 20_000 + 1]
    centre = sample.mean(axis=0)
    axes = np.linalg.eigh((sample - centre).T @ (sample - centre))[1][:, :-3:-1]
    return (latent @ axes - centre @ axes).astype(np.float32)


def lay_out(latent: np.ndarray, seed: int = 0, progress: Progress = SILENT) -> np.ndarray:
    """Cells x dimensions in, cells x 2 out."""
    random = np.random.default_rng(seed)
    moved = random.permutation(len(latent))[:MOST_MOVED]
    places = _complex(principal_plane(latent[moved]))
    places *= 10 / (np.abs(places).max() + 1e-6)
    links = _links(latent[moved], len(moved), random, progress.part(0, 0.25))
    _relax(places, links, random, progress.part(0.25, 0.8))
    return _settle(latent, moved, latent[moved], places, progress.part(0.8, 1))


def place(
    latent: np.ndarray,
    drawn_latent: np.ndarray,
    drawn: np.ndarray,
    seed: int = 0,
    progress: Progress = SILENT,
) -> np.ndarray:
    """Positions for more cells among those already `drawn`. Unfamiliar cells form new islands."""
    random = np.random.default_rng(seed)
    fixed = random.permutation(len(drawn))[:MOST_MOVED]
    # Far more moving cells than fixed ones would drift off on their own.
    moved = random.permutation(len(latent))[: len(fixed)]
    anchors = _complex(drawn[fixed])
    start = _among(latent[moved], drawn_latent[fixed], anchors, progress.part(0, 0.15))
    joint = np.concatenate([latent[moved], drawn_latent[fixed]])
    places = np.concatenate([start, anchors])
    links = _links(joint, len(moved), random, progress.part(0.15, 0.4))
    _relax(places, links, random, progress.part(0.4, 0.8))
    return _settle(latent, moved, joint, places, progress.part(0.8, 1))


def _links(
    latent: np.ndarray, n_moved: int, random: np.random.Generator, progress: Progress
) -> np.ndarray:
    """DRAWS x n_moved: the first cells' neighbours, as often as UMAP's graph weighs them."""
    n_cells = len(latent)
    if n_cells == 1:
        return np.zeros((DRAWS, 1), dtype=np.intp)
    distances, found = (a[:, 1:] for a in nearest(latent, latent, NEIGHBOURS, progress))
    beyond = distances - distances[:, :1]
    # Scale each cell's distances so that its weights sum to log2(NEIGHBOURS).
    scale = beyond.mean(axis=1, keepdims=True) + 1e-6
    for _ in range(12):
        weights = np.exp(-beyond / scale)
        scale *= np.log2(NEIGHBOURS) / weights.sum(axis=1, keepdims=True)
    rows = np.repeat(np.arange(n_cells), found.shape[1])
    graph = sparse.csr_array((weights.ravel(), (rows, found.ravel())), shape=(n_cells, n_cells))
    graph = (graph + graph.T - graph * graph.T)[:n_moved]
    running = np.cumsum(graph.data, dtype=np.float64)
    edges = np.insert(running, 0, 0)[graph.indptr]
    evenly = (np.arange(DRAWS) + random.random((n_moved, 1))) / DRAWS
    drawn = np.searchsorted(running, edges[:-1, None] + np.diff(edges)[:, None] * evenly)
    links = random.permuted(graph.indices[np.minimum(drawn, len(running) - 1)], axis=1)
    return np.ascontiguousarray(links.T, dtype=np.intp)


def _relax(
    places: np.ndarray, links: np.ndarray, random: np.random.Generator, progress: Progress
) -> None:
    """Moves the linked cells, which come first in `places`, towards neighbours and off others."""
    n_moved = links.shape[1]
    moving = places[:n_moved]
    moving += _complex(random.normal(0, 0.01, (n_moved, 2)))
    for step in progress.over(range(STEPS)):
        rate = 1 - step / STEPS
        # Weak repulsion at first lets a type that starts in pieces come together.
        repulsion = rate * min(1, 0.2 + 3 * step / STEPS) * 5 / REPULSIONS
        if step % 25 == 0:
            crowd = random.integers(len(places), size=2 * n_moved)
        strangers = places[crowd]
        for first in random.integers(n_moved, size=REPULSIONS):
            gap, square = _gaps(moving, strangers[first : first + n_moved])
            moving += gap * (repulsion / ((square + 0.02) * (1 + square)))
        gap, square = _gaps(moving, places[links[step % DRAWS]])
        moving -= gap * (np.minimum(2 * rate / (1 + square), 0.8))


def _settle(
    latent: np.ndarray,
    moved: np.ndarray,
    drawn_latent: np.ndarray,
    places: np.ndarray,
    progress: Progress,
) -> np.ndarray:
    """Every cell's position, given those of the `moved` ones at the start of `places`."""
    settled = np.empty(len(latent), dtype=np.complex64)
    settled[moved] = places[: len(moved)]
    others = np.delete(np.arange(len(latent)), moved)
    if len(others):
        settled[others] = _among(latent[others], drawn_latent, places, progress)
    return settled.view(np.float32).reshape(-1, 2)


def _among(
    latent: np.ndarray, drawn_latent: np.ndarray, places: np.ndarray, progress: Progress
) -> np.ndarray:
    """Amid each cell's nearest neighbours, but never half-way to one on another island."""
    distances, found = nearest(drawn_latent, latent, 4, progress)
    around = places[found]
    weights = 1 / ((distances + 1e-6) * (1 + _gaps(around, around[:, :1])[1])) ** 2
    return (around * weights).sum(axis=1) / weights.sum(axis=1)


def _gaps(places: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    gap = places - others
    return gap, gap.real**2 + gap.imag**2


def _complex(positions: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(positions, dtype=np.float32).view(np.complex64).ravel()
