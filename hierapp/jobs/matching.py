"""Have each reference dataset label the cells of the others, and grow the tree from that."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product

import numpy as np

from hierapp.jobs.sampling import samples
from hierapp.model.categories import MISSING
from hierapp.model.dataset import Dataset
from hierapp.model.progress import Progress
from hierapp.model.project import Project
from hierapp.model.reference import AtlasLatent, Matches
from hierapp.model.tree import Label
from hierapp.science.classifying.combined import predict
from hierapp.science.classifying.pooling import Source, pooled
from hierapp.science.classifying.profiles import Profiles, profiles_of
from hierapp.science.classifying.sample import panel_for
from hierapp.science.expression import by_first_cell, even_sample, group_means
from hierapp.science.matching.evidence import with_evidence
from hierapp.science.matching.families import with_families
from hierapp.science.matching.names import named
from hierapp.science.matching.placement import place_labels
from hierapp.science.matching.relations import Overlaps, relations_of
from hierapp.science.neighbours import nearest
from hierapp.science.voting import Voters, strangeness

JUDGED_CELLS = 2500
RECALL_NEIGHBOURS = 10
# Between these novelty scores, a cell goes from being taken for its nearest label to being novel.
TAKEN_UP_TO, NOVEL_FROM = 0.85, 1.2


def in_content_order(project: Project, names: Iterable[str]) -> list[str]:
    """The order in which datasets enter a reference, whatever the order or names of their files."""

    def content(name: str) -> tuple[int, bytes]:
        if (latent := project.datasets[name].latent) is not None:
            return len(latent), latent[:10].tobytes()
        counts = project.datasets[name].require_counts()
        return counts.n_cells, counts.blocks[0].row_ends[:100].tobytes()

    return sorted(set(names), key=lambda name: (content(name), name))


class _Study:
    """A reference dataset, with its labels numbered in the order of their first cells."""

    doubtful = TAKEN_UP_TO, NOVEL_FROM

    def __init__(self, project: Project, dataset: Dataset, seed: int) -> None:
        self.dataset, self.embedding = dataset, project.embeddings[dataset.name]
        given = project.labels[dataset.name]
        labelled = np.flatnonzero(given.codes != MISSING)
        self.types = np.full(dataset.n_cells, MISSING)
        self.types[labelled] = by_first_cell(given.codes[labelled])
        firsts = labelled[np.unique(self.types[labelled], return_index=True)[1]]
        self.labels = [Label(dataset.name, given.values[code]) for code in given.codes[firsts]]
        self.seed, self.sizes = seed, np.bincount(self.types[labelled])
        size = max(JUDGED_CELLS, 50 * len(self.labels))
        self.judged = even_sample(self.types, size, np.random.default_rng(seed))

    @cached_property
    def profiles(self) -> Profiles:
        return profiles_of(self.dataset.genes, self.embedding, self.types)

    def verdicts(self, study: _Study, progress: Progress) -> Iterator[tuple[np.ndarray, ...]]:
        """Lots of another's judged cells, with their chances for these labels and their novelty."""
        panel = panel_for(self.profiles, study.dataset.genes, study.embedding.summary)
        for cells, sample in samples(
            study.dataset, study.embedding, panel, study.judged, self.seed, progress
        ):
            prediction = predict(panel.profiles, sample)
            yield cells, prediction.chances, prediction.novelty

    @staticmethod
    def centres(studies: Sequence[_Study], homes: Sequence[np.ndarray]) -> np.ndarray:
        """Where each node lies, given the numbers of the nodes that each study's labels are on."""
        return pooled([Source(s.profiles, h) for s, h in zip(studies, homes, strict=True)]).places

    def shares_by(self, judge: _Study, progress: Progress) -> np.ndarray:
        """Its labels x another dataset's, twice: the cells taken for each, and the novel ones."""
        votes = np.zeros((2, len(self.judged), len(judge.labels)))
        for cells, chances, novelty in judge.verdicts(self, progress):
            novel = np.interp(novelty, judge.doubtful, (0, 1))
            votes[:, np.searchsorted(self.judged, cells), chances.argmax(1)] = 1 - novel, novel
        return np.stack([group_means(self.types[self.judged], len(self.labels), v) for v in votes])

    def own_confusion(self) -> np.ndarray:
        """Each cell is left out in turn, and labelled by its neighbours in the latent space."""
        cells = self.judged[self.types[self.judged] != MISSING]
        types, latent = self.types[cells], self.embedding.latent[cells]
        one_hot = np.eye(len(self.labels))
        neighbours = nearest(latent, latent, RECALL_NEIGHBOURS + 1)[1][:, 1:]
        votes = one_hot[types[neighbours]].sum(axis=1)
        return group_means(types, len(self.labels), one_hot[votes.argmax(axis=1)])


class _LatentStudy(_Study):
    """One in an atlas's latent space, where neighbours judge in place of genes."""

    # Distance alone is weaker proof of a new type than genes are.
    doubtful = 1.05, 1.45

    @cached_property
    def voters(self) -> Voters:
        return Voters(self.embedding.latent, self.types, np.random.default_rng(self.seed))

    def verdicts(self, study: _Study, progress: Progress) -> Iterator[tuple[np.ndarray, ...]]:
        assert isinstance(study, _LatentStudy)
        forth = self.voters.vote(study.embedding.latent[study.judged], progress.part(0, 0.5))[:2]
        back = study.voters.vote(self.embedding.latent[self.judged], progress.part(0.5, 1))[:2]
        # A dataset whose types are all tighter would else take each of the other's for a parent.
        yield study.judged, forth[0], forth[1] / max(1, strangeness(*forth) / strangeness(*back))

    @staticmethod
    def centres(studies: Sequence[_Study], homes: Sequence[np.ndarray]) -> np.ndarray:
        means = [group_means(s.types, len(s.labels), s.embedding.latent) for s in studies]
        nodes = np.concatenate(homes)
        return group_means(nodes, nodes.max() + 1, np.vstack(means))


def match(project: Project, added: Collection[str], seed: int, progress: Progress) -> Project:
    """Places every label that the tree lacks. Datasets that are not `added` have met before."""
    names = [name for name, labels in project.labels.items() if labels.values]
    datasets = [project.datasets[name] for name in names]
    kind = _LatentStudy if isinstance(project.reference, AtlasLatent) else _Study
    studies = [kind(project, d, seed) for d in progress.part(0, 0.1).over(datasets)]
    labels = [label for study in studies for label in study.labels]
    owners = np.repeat(range(len(studies)), [len(study.labels) for study in studies])
    shares = _earlier_shares(project.matches, labels)
    novel = np.zeros_like(shares)
    pairs = [
        (judged, judge)
        for judged, judge in product(range(len(studies)), repeat=2)
        if datasets[judged].name in added or datasets[judge].name in added
    ]
    for (judged, judge), part in progress.part(0.1, 0.85).split(pairs):
        study, block = studies[judged], np.ix_(owners == judged, owners == judge)
        if judged == judge:
            shares[block] = study.own_confusion()
        else:
            shares[block], novel[block] = study.shares_by(studies[judge], part)

    sizes = np.concatenate([study.sizes for study in studies])
    overlaps, start = Overlaps(shares, novel, owners, sizes), project.tree
    tree = place_labels(start, labels, relations_of(overlaps), progress.part(0.85, 0.95))
    nodes, homes = np.unique([tree.node_of[label] for label in labels], return_inverse=True)
    places = kind.centres(studies, [homes[owners == i] for i in range(len(studies))])
    centres = dict(zip(nodes.tolist(), places, strict=True))
    tree = with_families(tree, centres, {node.id for node in tree.nodes if node.id not in start})
    random = np.random.default_rng(seed)
    tree = with_evidence(tree, start, labels, overlaps, random, progress.part(0.95, 1))
    tree = named(tree, dict(zip(labels, sizes.tolist(), strict=True)))
    return replace(project, tree=tree, matches=Matches(tuple(labels), shares.astype(np.float32)))


def _earlier_shares(matches: Matches | None, labels: Sequence[Label]) -> np.ndarray:
    if matches is None:
        return np.zeros((len(labels), len(labels)))
    position = {label: index for index, label in enumerate(matches.labels)}
    rows = [position.get(label, -1) for label in labels]
    return np.pad(matches.shares.astype(float), (0, 1))[np.ix_(rows, rows)]
