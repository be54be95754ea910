"""Train scANVI and totalVI on 20,000 cells. hierapp's time includes its tree and its file."""

from dataclasses import replace

import numpy as np

from benchmarks import inputs, quality
from benchmarks.harness import Row

CELLS = 20_000


def rows(bench):
    from hierapp.io import bundle

    file = inputs.cells(bench, "cite", CELLS, antibodies=True)
    project, latent = bench.folder / "model.hier", bench.folder / "latent.npy"
    for name, peer in ("scANVI", scanvi), ("totalVI", totalvi):
        project.unlink(missing_ok=True)
        ours = inputs.build(bench, [file], project, "--model", name.lower())
        theirs = bench.peer(peer, file, latent, bench.patience)
        (embedding,) = bundle.load(project).embeddings.values()
        ours = replace(ours, quality=quality.of_latent(embedding.latent, file))
        theirs = replace(theirs, quality=quality.of_latent(np.load(latent), file))
        yield Row(f"{name}, {bench.cells(CELLS):,} cells", ours, "scvi-tools", theirs, 10)


def scanvi(file, latent, patience):
    from benchmarks import treearches as peer

    shortcuts = peer.Shortcuts(patience)
    model = peer.trained_scvi(peer.on_variable_genes(peer.studies([file])), shortcuts)
    model = peer.scvi.model.SCANVI.from_scvi_model(model, "none", labels_key="label")
    np.save(latent, shortcuts.train(model, 20, n_samples_per_label=100).get_latent_representation())
    return shortcuts.result()


def totalvi(file, latent, patience):
    from benchmarks import treearches as peer

    shortcuts, cells = peer.Shortcuts(patience), peer.on_variable_genes(peer.studies([file]))
    peer.scvi.model.TOTALVI.setup_anndata(cells, "protein_expression", batch_key="batch")
    # As many epochs as scVI gets, though its default is up to 400.
    model = shortcuts.train(peer.scvi.model.TOTALVI(cells), 80)
    np.save(latent, model.get_latent_representation())
    return shortcuts.result()
