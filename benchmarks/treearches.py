"""The peers' side of building and annotating. Only the peers' Python imports this."""

import time

import anndata
import numpy as np
import scanpy
import scHPL
import scvi
from lightning.pytorch import Callback
from scHPL.faissKNeighbors import FaissKNeighbors

# The network of the treeArches tutorial.
NETWORK = {
    "n_layers": 2,
    "encode_covariates": True,
    "deeply_inject_covariates": True,
    "use_layer_norm": "both",
    "use_batch_norm": "none",
}
EPOCHS_TIMED = 2
QUERIES_TIMED = 2000


class Shortcuts:
    """Times a part of whatever is slow, and adds up the seconds that the rest would take."""

    def __init__(self, patience):
        self._patience, self.seconds, self._parts = patience, 0.0, {}
        self._predict, self._search = scHPL.predict.predict_labels, FaissKNeighbors.kneighbors
        scHPL.learn.predict_labels = self.predict
        FaissKNeighbors.kneighbors = lambda own, cells, **_: self._some(self._search, own, cells)[1]

    def result(self):
        part = " and ".join(self._parts)
        return {"untimed_seconds": self.seconds, "part": part and f"scaled from {part}"}

    def train(self, model, epochs, **options):
        shortcuts = self

        class Impatient(Callback):
            def on_train_epoch_start(self, trainer, module):
                self.start = time.perf_counter()

            def on_train_epoch_end(self, trainer, module):
                each = time.perf_counter() - self.start
                if (
                    trainer.current_epoch + 1 == EPOCHS_TIMED
                    and each * epochs > shortcuts._patience
                ):
                    trainer.should_stop = True
                    shortcuts._add(each * (epochs - EPOCHS_TIMED), "two epochs")

        model.train(epochs, enable_progress_bar=False, callbacks=[Impatient()], **options)
        return model

    def predict(self, cells, tree, threshold=0.5):
        """Each cell that is left out gets the answer of the nearest that is not."""
        some, answers = self._some(lambda tree, x: self._predict(x, tree, threshold), tree, cells)
        start = time.perf_counter()
        index = FaissKNeighbors(1)
        index.fit(some, None)
        nearest = self._search(index, cells)[1][:, 0]
        self.seconds -= time.perf_counter() - start
        return answers[0][nearest], answers[1][nearest]

    def _some(self, search, known, cells):
        if len(cells) <= QUERIES_TIMED:
            return cells, search(known, cells)
        some = np.random.default_rng(0).choice(cells, QUERIES_TIMED, replace=False)
        start = time.perf_counter()
        answers = search(known, some)
        rest = (time.perf_counter() - start) * (len(cells) / len(some) - 1)
        self._add(rest, f"{QUERIES_TIMED:,} queries a search")
        return some, answers

    def _add(self, seconds, part):
        self.seconds += seconds
        self._parts[part] = None


def studies(files):
    """As one, with labels that name their study, as scHPL needs."""
    cells = anndata.concat(
        {str(n): anndata.read_h5ad(f) for n, f in enumerate(files)}, label="study"
    )
    cells.obs["label"] = cells.obs["cell_type"].astype(str) + " " + cells.obs["study"].astype(str)
    return cells


def log_normalised(cells):
    scanpy.pp.normalize_total(cells, target_sum=1e4)
    scanpy.pp.log1p(cells)
    return cells


def on_variable_genes(cells):
    table = scanpy.pp.highly_variable_genes(
        log_normalised(cells.copy()), n_top_genes=2000, batch_key="study", inplace=False
    )
    return cells[:, table["highly_variable"].reindex(cells.var_names).to_numpy()].copy()


def trained_scvi(cells, shortcuts):
    scvi.settings.seed = 0
    scvi.model.SCVI.setup_anndata(cells, batch_key="batch")
    return shortcuts.train(scvi.model.SCVI(cells, **NETWORK), 80)


def nested(node):
    """A tree as `hierapp export --tree` writes it."""
    names = [name.split() for name in node.name if " " in name]
    labels = [{"label": text, "dataset": study} for text, study in names]
    return {"labels": labels, "children": [nested(child) for child in node.descendants]}
