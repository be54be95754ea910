import numpy as np

from hierapp.science.classifying.profiles import TELLING_GENES, Profiles, States
from hierapp.science.classifying.witnesses import GeneModel


def profiles(means, sizes):
    n_types, n_genes = means.shape
    states = (States(np.ones(1), np.zeros((1, n_genes))),) * n_types
    genes, latent = tuple(map(str, range(n_genes))), np.zeros((n_types, 2))
    return Profiles(genes, np.array(sizes), means, np.ones_like(means), states, latent, np.eye(2))


def test_a_subtypes_few_markers_are_not_crowded_out_by_the_lineages_many():
    means = np.zeros((6, 3000))
    means[:3, :1200] = means[3:, 1200:2400] = 2
    means[0, -20:] = 1.5
    chosen = np.argsort(-profiles(means, [30, *[2000] * 5]).telling)[:TELLING_GENES]
    assert set(range(2980, 3000)) <= set(chosen)


def test_a_type_known_from_a_few_cells_still_wins_its_own():
    random, truth = np.random.default_rng(0), np.zeros((2, 1000))
    truth[1, :30] = 1.5
    sizes = np.array([5000, 10])
    estimates = truth + random.normal(size=truth.shape) / np.sqrt(sizes)[:, None]
    model = GeneModel.of(profiles(estimates, sizes))
    for kind, mean in enumerate(truth):
        cells = mean + random.normal(size=(200, 1000))
        assert np.mean(model.logits(cells).argmax(axis=1) == kind) > 0.95
