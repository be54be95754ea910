"""The matcher on shares that a perfect classifier would give for a known tree."""

from itertools import combinations

import numpy as np
import pytest

from hierapp.model.progress import SILENT
from hierapp.model.tree import Label, Tree
from hierapp.science.matching.evidence import with_evidence
from hierapp.science.matching.placement import place_labels
from hierapp.science.matching.relations import Overlaps, relations_of


def learned(meanings):
    """`meanings` gives each label's set of equally common populations."""
    labels = list(meanings)
    sets = list(meanings.values())
    shares = np.array([[len(one & other) / len(one) for other in sets] for one in sets])
    datasets = np.unique([label.dataset for label in labels], return_inverse=True)[1]
    sizes = 100.0 * np.array([len(one) for one in sets])
    overlaps = Overlaps(shares, *np.zeros((2, *shares.shape)), datasets, sizes)
    tree = place_labels(Tree(), labels, relations_of(overlaps), SILENT)
    return with_evidence(tree, Tree(), labels, overlaps, np.random.default_rng(0), SILENT)


def cut(populations, random, depth):
    """Random labels, each a branch of one fixed tree that halves the populations."""
    if len(populations) == 1 or random.random() < depth:
        return [frozenset(populations)]
    half = len(populations) // 2
    return cut(populations[:half], random, depth + 0.1) + cut(
        populations[half:], random, depth + 0.1
    )


@pytest.mark.parametrize("seed", range(25))
def test_labels_at_random_depths_give_back_their_tree(seed):
    random = np.random.default_rng(seed)
    meanings = [
        (Label(dataset, str(index)), branch)
        for dataset in "ABCD"
        for index, branch in enumerate(cut(range(16), random, 0))
    ]
    meanings = dict(meanings[index] for index in random.permutation(len(meanings)))
    tree = learned(meanings)
    for one, other in combinations(meanings, 2):
        for inner, outer in (one, other), (other, one):
            at_or_below = tree.node_of[outer] in tree.path(tree.node_of[inner])
            assert at_or_below == (meanings[inner] <= meanings[outer])


def test_labels_that_no_tree_can_hold_are_placed_and_their_conflict_is_kept():
    crosswise = {
        Label("A", "first"): {1, 2, 3},
        Label("A", "second"): {4, 5, 6},
        Label("B", "low"): {1, 2, 4},
        Label("B", "high"): {3, 5, 6},
    }
    tree = learned(crosswise)
    first = tree[tree.node_of[Label("A", "first")]]
    assert set(tree.node_of) == set(crosswise)
    assert Label("B", "low") in first.labels
    assert Label("B", "high") in first.evidence.conflicts
    assert first.evidence.support < 1


def test_a_rare_subtype_of_a_large_label_has_full_support():
    whole, rare = Label("A", "Neuron"), Label("B", "Rare")
    tree = learned({whole: set(range(100)), rare: {0}, Label("B", "Rest"): set(range(1, 100))})
    assert tree[tree.node_of[rare]].evidence.support == 1


def test_an_edge_has_its_shares_both_ways_and_a_runner_up():
    whole, part, rest = Label("A", "T"), Label("B", "CD8"), Label("B", "CD4")
    tree = learned({whole: {1, 2, 3, 4}, part: {1}, rest: {2, 3, 4}})
    evidence = tree[tree.node_of[part]].evidence
    assert (evidence.share_in_parent, evidence.share_of_parent) == pytest.approx((1, 0.25))
    assert evidence.support > 0.9
    assert evidence.runner_up == tree[tree.node_of[whole]].parent


def placed_pair(taken, foreign):
    """B's one label is all taken for A's. Of A's, B takes some and finds the rest novel."""
    labels = [Label("A", "one"), Label("B", "other")]
    shares, novel = np.array([[1, taken], [1, 1.0]]), np.array([[0, 1 - taken], [0, 0]])
    overlaps = Overlaps(shares, novel, np.full((2, 2), foreign), np.arange(2), np.full(2, 300.0))
    tree = place_labels(Tree(), labels, relations_of(overlaps), SILENT)
    return [tree.path(tree.node_of[label])[1:] for label in labels]


def test_a_label_with_a_new_state_is_the_same_type_and_one_with_a_new_type_is_a_parent():
    one, other = placed_pair(taken=0.7, foreign=0.55)
    assert one == other
    one, other = placed_pair(taken=0.7, foreign=1)
    assert one == other[:-1]


def test_a_label_that_is_novel_in_one_direction_only_stays_related():
    one, other = placed_pair(taken=0, foreign=1)
    assert one[0] == other[0]
