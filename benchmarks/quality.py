"""How good an answer is, by the simulator's truth. A label's name starts with its parent's."""

import json

import h5py
import numpy as np

RARE = 0.001


def column(file, title):
    from anndata.io import read_elem

    with h5py.File(file) as opened:
        return np.asarray(read_elem(opened["obs"][title]), str)


def of_tree(path, files):
    """A label is in place if just the labels that truly hold it are at or above it."""
    above = dict(_labels_above(json.loads(path.read_text()), []))
    texts = [text for file in files for text in np.unique(column(file, "cell_type"))]
    right = sum(
        sorted(found) == sorted(text for text in texts if f"{own}.".startswith(f"{text}."))
        for (own, _), found in above.items()
    )
    return f"{right} of {len(texts)} labels in place"


def of_labels(called, file):
    truth = column(file, "true_type")
    right = np.asarray(called, str) == truth
    rare = [kind for kind in np.unique(truth) if np.mean(truth == kind) < RARE]
    recall = np.mean([right[truth == kind].mean() for kind in rare])
    return f"{right.mean():.3f} right, {recall:.3f} in the {len(rare)} types under {RARE:.1%}"


def of_latent(latent, file):
    from hierapp.science.neighbours import nearest

    truth = column(file, "true_type")
    alike = truth[nearest(latent, latent, 11)[1][:, 1:]] == truth[:, None]
    return f"{alike.mean():.3f} of neighbours alike"


def _labels_above(node, above):
    above = above + [label["label"] for label in node["labels"]]
    for label in node["labels"]:
        yield (label["label"], label["dataset"]), above
    for child in node["children"]:
        yield from _labels_above(child, above)
