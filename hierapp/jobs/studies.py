"""A reference dataset that labels the cells of the others, and has its own labelled by them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hierapp.jobs.chunks import predict_chunks
from hierapp.jobs.model_inputs import numbered
from hierapp.model.categories import MISSING
from hierapp.model.counts import Counts
from hierapp.model.progress import SILENT
from hierapp.model.project import Project
from hierapp.model.tree import Label
from hierapp.science.classification.panel import panel_for
from hierapp.science.classification.pooling import Source, pooled
from hierapp.science.classification.profiles import Profiles, profiles_of
from hierapp.science.expression import even_sample, group_means, membership
from hierapp.science.neighbours import nearest
from hierapp.science.structure import mixed
from hierapp.science.voting import Voters, strangeness

JUDGED_CELLS = 2500
RECALL_NEIGHBOURS = 10
# Between these novelties, a cell ceases to count as its nearest label; and between these, if that
# label's own cells are taken for the cell's, so that a batch effect or a broad label may be why.
NOVEL_BETWEEN, EXCUSED_BETWEEN = (1.05, 1.25), (1.05, 1.55)
# Of a label's cells, a share that a few strays could make up.
STRAYS = 0.003
# A state of a type adds genes and keeps the type's markers. Another type mostly loses them.
FOREIGN_BY_LOST_MARKERS = (0.1, 0.2), (0.55, 1)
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
        return profiles_of(self.dataset.genes, self.embedding.summary, self.types)

    @cached_property
    def judged_counts(self) -> Counts | None:
        counts = self.dataset.counts
        if counts is None or len(self.judged) == counts.n_cells:
            return counts
        return Counts.of(piece for _, piece in counts.pieces(cells=self.judged))

    @cached_property
    def _with_unlabelled(self) -> Profiles:
        """In a sample of which a person has named a few cells, the rest show what those are not."""
        if np.mean(unlabelled := self.types == MISSING) < 0.5:
            return self.profiles
        types = np.where(unlabelled, len(self.labels), self.types)
        return profiles_of(self.dataset.genes, self.embedding.summary, types)

    def judge(self, study: Study) -> Judgement:
        panel = panel_for(self._with_unlabelled, study.dataset.genes, study.embedding.summary)
        embedding, cells = study.embedding.take(study.judged), np.arange(len(study.judged))
        judgement = Judgement(np.zeros_like(cells), *np.zeros((2, len(cells))))
        for chunk, _, said in predict_chunks(
            study.judged_counts, embedding, panel, cells, self.seed, SILENT
        ):
            labelled = said.probabilities[:, : len(self.labels)]
            judgement.taken_for[chunk] = labelled.argmax(axis=1)
            judgement.novelty[chunk] = np.where(labelled.sum(axis=1) < 0.5, np.inf, said.novelty)
            foreign = np.interp(said.clusters.loss, *FOREIGN_BY_LOST_MARKERS)
            judgement.foreign[chunk] = foreign[said.cluster_of]
        return judgement

    def novel_shares(self, judge: Study, forth: Judgement, back: Judgement) -> np.ndarray:
        """Each cell's, from 0 to 1: as a sign against its nearest label, and as one of another."""
        novel, returning = (
            np.interp(each.novelty, NOVEL_BETWEEN, (0, 1)) for each in (forth, back)
        )
        familiar, all_back = (
            judge._tally(self, back.taken_for, weights)
            for weights in (1 - returning, np.ones_like(returning))
        )
        excused = (familiar / (all_back + STRAYS))[forth.taken_for, self.types[self.judged]]
        lenient = np.interp(forth.novelty, EXCUSED_BETWEEN, (0, 1))
        return np.stack([mixed(novel, lenient, excused), novel])

    @staticmethod
    def centres(studies: Sequence[Study], homes: Sequence[np.ndarray]) -> np.ndarray:
        """Where each node lies, given the numbers of the nodes that each study's labels are on."""
        whole = pooled([Source(s.profiles, h) for s, h in zip(studies, homes, strict=True)])
        return whole.by_type(whole.coordinates)

    def shares(self, judge: Study, forth: Judgement, back: Judgement) -> np.ndarray:
        """Its labels x the judge's, three times: the shares that `Overlaps` holds."""
        novel, another = self.novel_shares(judge, forth, back)
        says = 1 - novel, novel, another * forth.foreign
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

    def novel_shares(self, judge: Study, forth: Judgement, back: Judgement) -> np.ndarray:
        # A dataset whose types are all tighter would else take each of the other's for a parent.
        novelty = forth.novelty / max(1, strangeness(*forth[:2]) / strangeness(*back[:2]))
        # Distance alone is weaker proof of a new type than genes are.
        return np.tile(np.interp(novelty, (1.05, 1.45), (0, 1)), (2, 1))

    @staticmethod
    def centres(studies: Sequence[Study], homes: Sequence[np.ndarray]) -> np.ndarray:
        means = [group_means(s.types, len(s.labels), s.embedding.latent) for s in studies]
        nodes = np.concatenate(homes)
        return group_means(nodes, nodes.max() + 1, np.vstack(means))
