"""The copy of the Cell Ontology that is installed with the application."""

from __future__ import annotations

import gzip
from functools import cache
from importlib.resources import files

from hierapp.model.ontology import Ontology, Term


@cache
def cell_ontology() -> Ontology:
    table = gzip.decompress((files("hierapp.resources") / "cell_ontology.tsv.gz").read_bytes())
    rows = (line.split("\t") for line in table.decode().splitlines() if not line.startswith("#"))
    return Ontology(
        (term, Term(term, name, _items(parents), _items(synonyms), definition))
        for term, name, parents, synonyms, definition in rows
    )


def _items(field: str) -> tuple[str, ...]:
    return tuple(field.split("|")) if field else ()
