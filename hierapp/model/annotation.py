"""What the reference says of each cell in a dataset."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from hierapp import __version__
from hierapp.model.settings import AnnotateSettings
from hierapp.model.tree import NO_NODE

NO_GROUP = -1


class Status(IntEnum):
    ASSIGNED = 0
    AMBIGUOUS = 1
    NOVEL = 2


class Fit(IntEnum):
    GOOD = 0
    PARTIAL = 1
    NONE = 2

    @property
    def verdict(self) -> str:
        return (
            "fits this reference",
            "partly fits this reference",
            "does not fit this reference",
        )[self]


@dataclass(frozen=True)
class NovelGroup:
    nearest_node: int
    # Gene names, the most telling first.
    genes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Annotation:
    """Labels and statuses derive from the thresholds, so moving one needs no new job."""

    # Each cell's way from the root to its likeliest type, padded with NO_NODE, and the chance of
    # each node on it. Both are cells x depth.
    paths: np.ndarray
    chances: np.ndarray
    confidence: np.ndarray
    # Higher is less like the reference; a cell above `novel_above` is novel.
    novelty: np.ndarray
    # Each cell's place in `novel_groups`, or NO_GROUP.
    groups: np.ndarray
    novel_groups: tuple[NovelGroup, ...]
    settings: AnnotateSettings
    # `Project.basis` when this was worked out.
    basis: str
    # Where a labelled cell clearly belongs instead, or NO_NODE. None unless labels were refined.
    mislabelled_as: np.ndarray | None = None
    novel_above: float = 1.0
    software: str = __version__
    # scPLAN's own latent (cells x dimensions) for each dataset that it trained on to get this.
    joint_latent: Mapping[str, np.ndarray] | None = None

    @cached_property
    def best_leaf(self) -> np.ndarray:
        return self._last(self.paths != NO_NODE)

    @cached_property
    def node(self) -> np.ndarray:
        """The deepest node that each cell can be trusted to belong to."""
        trusted = (self.paths != NO_NODE) & (self.chances >= self.settings.min_chance)
        # A novel cell is not of its likeliest type, nor of any node that has been ruled out.
        novel = np.flatnonzero(self.novelty > self.novel_above)
        possible = self.chances[novel] > 0
        trusted[novel] &= possible & (self.paths[novel] != self.best_leaf[novel, None])
        return self._last(trusted)

    @cached_property
    def status(self) -> np.ndarray:
        known = np.where(self.node == self.best_leaf, Status.ASSIGNED, Status.AMBIGUOUS)
        return np.where(self.novelty > self.novel_above, Status.NOVEL, known).astype(np.int8)

    @property
    def fit(self) -> Fit:
        novel = np.mean(self.status == Status.NOVEL)
        return Fit.NONE if novel >= 0.8 else Fit.PARTIAL if novel >= 0.2 else Fit.GOOD

    def renumbered(self, new_ids: np.ndarray) -> Annotation:
        """`new_ids` has each node's new id, and NO_NODE last."""
        paths, elsewhere = new_ids.take(self.paths), self.mislabelled_as
        moved = np.flatnonzero(paths != self.paths) // paths.shape[1]
        whole = replace(
            self,
            paths=paths if len(moved) else self.paths,
            mislabelled_as=None if elsewhere is None else new_ids.take(elsewhere),
            novel_groups=tuple(
                replace(novel, nearest_node=int(new_ids[novel.nearest_node]))
                for novel in self.novel_groups
            ),
        )
        # The window waits for a merge, so only the cells that it touches are judged again.
        part = replace(
            self, paths=paths[moved], chances=self.chances[moved], novelty=self.novelty[moved]
        )
        for remembered in ("best_leaf", "node", "status"):
            vars(whole)[remembered] = values = getattr(self, remembered).copy()
            values[moved] = getattr(part, remembered)
        return whole

    def _last(self, steps: np.ndarray) -> np.ndarray:
        """Where each cell is when it first meets a step that it may not take."""
        reached, going = self.paths[:, 0].copy(), np.ones(len(self.paths), bool)
        for nodes, allowed in zip(self.paths.T[1:], steps.T[1:], strict=True):
            going &= allowed
            np.copyto(reached, nodes, where=going)
        return reached
