"""A reference dataset that labels the cells of the others, and has its own labelled by them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hierapp.jobs.model_inputs import numbered
from hierapp.jobs.sampling import verdicts
from hierapp.model.categories import MISSING
from hierapp.model.counts import Counts
from hierapp.model.progress import SILENT
from hierapp.model.project import Project
from hierapp.model.tree import Label
from hierapp.science.classifying.pooling import Source, pooled
from hierapp.science.classifying.profiles import Profiles, profiles_of
from hierapp.science.classifying.sample import panel_for
from hierapp.science.expression import even_sample, group_means, membership
from hierapp.science.neighbours import nearest
from hierapp.science.voting import Voters, strangeness

JUDGED_CELLS = 2500
RECALL_NEIGHBOURS = 10
# A state of a type adds genes and keeps the type's markers. Another type mostly loses them.
FOREIGN_BY_LOST_MARKERS = (0.5, 0.8), (0.55, 1)
FOREIGN_WITHOUT_GENES = 0.7


class Judgement(NamedTuple):
    """For each of one study's judged cells: another's likeliest label, and the cell's novelty."""

    taken_for: np.ndarray
    novelty: np.ndarray
    # How sure it is that the cell, if novel, is no mere state of that label.
    foreign: np.ndarray


class Study:
    def __init__(self, project: Project, name: str, seed: int) -> None:
        self.dataset, self.embedding = project.datasets[name], project.embeddings[name]
        given = project.labels[name]
        self.types = numbered(given)
        numbers, firsts, sizes = np.unique(self.types, return_index=True, return_counts=True)
        self.labels = [Label(name, given.values[c]) for c in given.codes[firsts[numbers >= 0]]]
        self.seed, self.sizes = seed, sizes[numbers >= 0]
        size = max(JUDGED_CELLS, 50 * len(self.labels))
        self.judged = even_sample(self.types, size, np.random.default_rng(seed))

    @cached_property
    def profiles(self) -> Profiles:
        return profiles_of(self.dataset.genes, self.embedding, self.types)

    @cached_property
    def judged_counts(self) -> Counts | None:
        counts = self.dataset.counts
        if counts is None or len(self.judged) == counts.n_cells:
            return counts
        return Counts.of(piece for _, piece in counts.pieces(cells=self.judged))

    def judge(self, study: Study) -> Judgement:
        panel = panel_for(self.profiles, study.dataset.genes, study.embedding.summary)
        embedding, cells = study.embedding.take(study.judged), np.arange(len(study.judged))
        judgement = Judgement(np.zeros_like(cells), *np.zeros((2, len(cells))))
        for lot, sample, said in verdicts(
            study.judged_counts, embedding, panel, cells, self.seed, SILENT
        ):
            judgement.taken_for[lot], judgement.novelty[lot] = said.chances.argmax(1), said.novelty
            lost = said.clusters.score - said.clusters.distance
            judgement.foreign[lot] = np.interp(lost, *FOREIGN_BY_LOST_MARKERS)[sample.clusters]
        return judgement

    @staticmethod
    def novel_share(forth: Judgement, back: Judgement) -> np.ndarray:
        """From 0 for a cell that is taken for its nearest label, to 1 for a novel one."""
        return np.interp(forth.novelty, (0.85, 1.2), (0, 1))

    @staticmethod
    def centres(studies: Sequence[Study], homes: Sequence[np.ndarray]) -> np.ndarray:
        """Where each node lies, given the numbers of the nodes that each study's labels are on."""
        return pooled([Source(s.profiles, h) for s, h in zip(studies, homes, strict=True)]).places

    def shares(self, judge: Study, forth: Judgement, back: Judgement) -> np.ndarray:
        """Its labels x the judge's, three times: the shares that `Overlaps` holds."""
        novel = self.novel_share(forth, back)
        says = 1 - novel, novel, novel * forth.foreign
        taken, unknown, foreign = (self._tally(judge, forth.taken_for, say) for say in says)
        return np.stack([taken, unknown, foreign / (unknown + 1e-9)])

    def own_confusion(self) -> np.ndarray:
        """Each cell is left out in turn, and labelled by its neighbours in the latent space."""
        types, latent = self.types[self.judged], self.embedding.latent[self.judged]
        labelled = types != MISSING
        found = nearest(latent[labelled], latent, RECALL_NEIGHBOURS + 1)[1]
        votes = np.sort(types[labelled][found[:, min(1, found.shape[1] - 1) :]], axis=1)
        commonest = (votes[:, :, None] == votes[:, None]).sum(axis=2).argmax(axis=1)
        return self._tally(self, votes[np.arange(len(votes)), commonest], np.ones(len(votes)))

    def _tally(self, judge: Study, taken_for: np.ndarray, say: np.ndarray) -> np.ndarray:
        """Its labels x the judge's: the mean say of its judged cells."""
        cells = np.arange(len(say) + 1)
        votes = sparse.csr_array((say, taken_for, cells), shape=(len(say), len(judge.labels)))
        members = membership(self.types[self.judged], len(self.labels))
        return (members @ votes).toarray() / np.maximum(members.sum(axis=1), 1)[:, None]


class LatentStudy(Study):
    """One in an atlas's latent space, where neighbours judge in place of genes."""

    @cached_property
    def voters(self) -> Voters:
        return Voters(self.embedding.latent, self.types, np.random.default_rng(self.seed))

    def judge(self, study: Study) -> Judgement:
        chances, novelty, _ = self.voters.vote(study.embedding.latent[study.judged])
        foreign = np.full_like(novelty, FOREIGN_WITHOUT_GENES)
        return Judgement(chances.argmax(axis=1), novelty, foreign)

    @staticmethod
    def novel_share(forth: Judgement, back: Judgement) -> np.ndarray:
        # A dataset whose types are all tighter would else take each of the other's for a parent.
        novelty = forth.novelty / max(1, strangeness(*forth[:2]) / strangeness(*back[:2]))
        # Distance alone is weaker proof of a new type than genes are.
        return np.interp(novelty, (1.05, 1.45), (0, 1))

    @staticmethod
    def centres(studies: Sequence[Study], homes: Sequence[np.ndarray]) -> np.ndarray:
        means = [group_means(s.types, len(s.labels), s.embedding.latent) for s in studies]
        nodes = np.concatenate(homes)
        return group_means(nodes, nodes.max() + 1, np.vstack(means))
