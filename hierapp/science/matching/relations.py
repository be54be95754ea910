"""How strongly the shares speak for each way in which two labels can be related."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

IMPOSSIBLE = -1e4
# What a novel cell's vote for its nearest label is worth.
NOVEL_VOTE = 0.4
# Cells that no label takes speak against a match, but less than cells that another label takes.
UNEXPLAINED = 0.55
# What a share is worth when nothing comes back the other way.
ABSENT = 0.3
# Two labels are one type if each takes this share of the other's.
SAME_FROM = 0.55
# The share of its due that a subtype must find within its parent, and to outweigh looking novel.
PRESENT_FROM, CONFIRMED_FROM = 0.25, 0.5
# A label that looks novel needs this share besides, which stray cells could give it.
STRAY = 0.12
# The score from which a label counts as one of several that another holds.
CLEARLY_INSIDE = 0.3
# Between these shares of a label being novel, up to half of that is put in doubt.
DOUBTED_NOVELTY = (0.5, 0.8), (0, 0.5)
# So few, since batches differ more than cells do.
RESAMPLED_CELLS = 30


@dataclass(frozen=True, eq=False)
class Overlaps:
    """`shares[a, b]` is the share of a's cells that b's dataset takes for b.

    `novel[a, b]` is the share that it finds novel, but nearest to b, and `foreign[a, b]` the share
    of those that seem to be another type, rather than another state of b.
    """

    shares: np.ndarray
    novel: np.ndarray
    foreign: np.ndarray
    datasets: np.ndarray
    sizes: np.ndarray

    @property
    def apart(self) -> np.ndarray:
        """Whether two labels come from different datasets."""
        return self.datasets[:, None] != self.datasets

    def resampled(self, random: np.random.Generator) -> Overlaps:
        """As if a few of each label's cells had been drawn again, and more to find a rare share."""
        wanted = np.maximum(RESAMPLED_CELLS, RESAMPLED_CELLS / 3 / (self.shares + 1e-9))
        cells = np.minimum(wanted, self.sizes[:, None]).astype(int)
        shares, novel = (
            random.binomial(cells, s.clip(0, 1)) / cells for s in (self.shares, self.novel)
        )
        return replace(self, shares=shares, novel=novel)

    def reconciled(self) -> Overlaps:
        """If nearly all of a is novel beside b, yet b is taken for a, it may be a batch effect."""
        doubted = self.novel * self.shares.T**2 * np.interp(self.novel, *DOUBTED_NOVELTY)
        return replace(self, shares=self.shares + doubted, novel=self.novel - doubted)


@dataclass(frozen=True, eq=False)
class Relations:
    """Scores against "unrelated", which scores 0. `inside[a, b]` is for a strictly below b."""

    same: np.ndarray
    inside: np.ndarray


def relations_of(overlaps: Overlaps) -> Relations:
    overlaps, apart = overlaps.reconciled(), overlaps.apart
    together, back = (~apart).astype(float), overlaps.shares.T
    # A type that b's dataset lacks also falls into some b, but then no cell of b looks like it.
    arriving = overlaps.sizes[:, None] * (overlaps.shares + overlaps.novel) * apart
    due = arriving / (together @ arriving + 1e-9)
    # A lesser part of a mixed label can look novel beside the greater. It is not, if it is there.
    confirmed = np.minimum(back / (CONFIRMED_FROM * due + STRAY), 1) ** 2 * (back < 0.5)
    forth = (overlaps.shares + (NOVEL_VOTE + (1 - NOVEL_VOTE) * confirmed) * overlaps.novel) * apart
    elsewhere = forth @ together - forth
    needed = PRESENT_FROM * due + STRAY * (1 - forth - elsewhere)
    present = np.minimum(back / np.maximum(needed, 1e-9), 1)
    taken = forth * (ABSENT + (1 - ABSENT) * present)
    inside = taken - elsewhere - UNEXPLAINED * (1 - taken - elsewhere)
    # b is no single type of a's dataset if it holds others too.
    held = np.maximum(inside - CLEARLY_INSIDE, 0) / (1 - CLEARLY_INSIDE)
    others = together @ held - held
    # Nor if many more of its cells are new to a's dataset than the other way round.
    new = (overlaps.novel * overlaps.foreign) @ together
    unlike = others + others.T + np.abs(new - new.T)
    same = np.maximum(inside, inside.T) + np.minimum(forth, forth.T) - SAME_FROM - unlike
    return Relations(np.where(apart, same, IMPOSSIBLE), np.where(apart, inside, IMPOSSIBLE))
