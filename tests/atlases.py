"""An atlas and a query that are only points in one latent space."""

import anndata
import numpy as np
import pandas as pd

DIMENSIONS = 12
LINEAGES = {
    "CD4": ("Immune", "T", "CD4"),
    "CD8": ("Immune", "T", "CD8"),
    "B": ("Immune", "B", "None"),
    "Macrophage": ("Immune", "Macrophage", "Macrophage"),
    "AT1": ("Epithelial", "Alveolar", "AT1"),
    "AT2": ("Epithelial", "Alveolar", "AT2"),
}
CENTRES = dict(zip([*LINEAGES, "Ionocyte"], 6 * np.eye(DIMENSIONS), strict=False))
LEVELS = ["level_1", "level_2", "level_3"]


def points(types, seed):
    """Macrophages come in two states, which the atlas does not tell apart."""
    latent = np.random.default_rng(seed).normal(size=(len(types), DIMENSIONS)) / 2
    latent += [CENTRES[kind] for kind in types]
    latent[types == "Macrophage", -1] += np.resize([3, -3], np.sum(types == "Macrophage"))
    return latent.astype(np.float32)


def write_atlas(path, in_x=False, **parts):
    types = np.repeat(list(LINEAGES), 150)
    cells = [f"a{number}" for number in range(len(types))]
    obs = pd.DataFrame([LINEAGES[kind] for kind in types], cells, LEVELS)
    latent = points(types, 0)
    stored = {"X": latent} if in_x else {"obsm": {"X_umap": latent[:, :2], "X_scANVI": latent}}
    anndata.AnnData(obs=obs, **stored, **parts).write_h5ad(path)
    return path


def write_query(path, key="X_scANVI", change=lambda latent: latent):
    types = np.repeat(["CD4", "B", "Macrophage", "AT2", "Ionocyte"], 80)
    latent = points(types, 1)
    names = np.where((types == "Macrophage") & (latent[:, -1] > 0), "Foamy", types)
    kept = names != "Macrophage"
    obs = pd.DataFrame({"cell_type": names[kept]}, [f"q{n}" for n in range(kept.sum())])
    anndata.AnnData(obs=obs, obsm={key: change(latent[kept])}).write_h5ad(path)
    return path
