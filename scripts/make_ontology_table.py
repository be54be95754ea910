"""Writes resources/cell_ontology.tsv.gz from the copy that cellxgene-ontology-guide carries.

pip install cellxgene-ontology-guide && python scripts/make_ontology_table.py
"""

import gzip
from importlib.resources import files
from pathlib import Path

from cellxgene_ontology_guide.supported_versions import load_ontology_file

TABLE = Path(__file__).resolve().parents[1] / "resources" / "cell_ontology.tsv.gz"


def main() -> None:
    names = (file.name for file in files("cellxgene_ontology_guide.data").iterdir())
    newest = max(name for name in names if name.startswith("CL-ontology-"))
    release = newest.removeprefix("CL-ontology-").split(".")[0]
    lines = [
        f"# The Cell Ontology, release {release}, by its contributors, under CC BY 4.0: "
        "https://obofoundry.org/ontology/cl. Abridged from cellxgene-ontology-guide's copy.",
        "# id, name, parents, synonyms, definition",
    ]
    for term_id, term in sorted(load_ontology_file(newest).items()):
        if not term["deprecated"]:
            parents = sorted(parent for parent, steps in term["ancestors"].items() if steps == 1)
            synonyms, definition = term.get("synonyms", []), term.get("description", "")
            fields = term_id, term["label"], "|".join(parents), "|".join(synonyms), definition
            lines.append("\t".join(" ".join(field.split()) for field in fields))
    TABLE.write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))


if __name__ == "__main__":
    main()
