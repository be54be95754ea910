"""Which gene a name means.

A gene's key is the upper-case symbol of the human gene, or of the human orthologue of a mouse gene.
A gene that the table does not know keeps its own name, in upper case.
"""

from __future__ import annotations

import re
import zipfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

ENSEMBL_ID = re.compile(r"ENS[A-Z]{0,4}G\d{11}")
GENOME_PREFIX = re.compile(r"^(GRC[HM]\d\d|HG\d\d|MM\d\d)[_-]+")
# What Scanpy and Seurat add to the second of two equal symbols.
REPEAT_SUFFIX = re.compile(r"[.-][1-9]$")
MONTH = "(JAN|FEB|MAR|APR|SEP|OCT|NOV|DEC)"
DATE = re.compile(
    rf"\d\d?[-. ]+{MONTH}(-\d+)?|{MONTH}[- ]\d\d|\d{{4}}-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.]\d{{2,4}}"
)


@dataclass(frozen=True)
class Identities:
    """For each feature of a file. Repeats of one gene have equal keys."""

    keys: list[str]
    # The file's own symbol, or the table's where the file has only an id.
    names: list[str]
    notes: list[str]


def identify(names: Sequence[str], ids: Sequence[str] | None = None) -> Identities:
    """`ids` only stand in for lost names, so that a copy of the file without them matches it."""
    symbols = _table("symbols")
    shown = [name.strip() for name in names]
    upper = [name.upper() for name in shown]
    unknown = [at for at, name in enumerate(upper) if name not in symbols]
    first_of = {name: at for at, name in enumerate(upper)} if unknown else {}
    by_id, repeats, dates = 0, {}, []
    for at in unknown:
        name = upper[at]
        if DATE.fullmatch(name):
            dates.append(shown[at])
        if ids and (not name or DATE.fullmatch(name)) and ENSEMBL_ID.match(ids[at]):
            name = ids[at]
        if gene := ENSEMBL_ID.search(name):
            symbol = _table("ids").get(gene[0])
            shown[at], upper[at] = (symbol, symbol.upper()) if symbol else (name, gene[0])
            by_id += bool(symbol)
        elif (base := REPEAT_SUFFIX.sub("", name)) != name and base in first_of:
            repeats[at] = first_of[base]
        else:
            upper[at] = _undecorated(name)
    # A mouse symbol may also be the old name of another human gene that the file has.
    present = set(upper)
    keys = [key if (key := symbols.get(name)) and key not in present else name for name in upper]
    n_orthologues = sum(key != name for key, name in zip(keys, upper, strict=True))
    old = {upper[at] for at in unknown if upper[at] not in symbols}
    renamed = _current_symbols(old, set(keys))
    keys = [renamed.get(key, key) for key in keys]
    for at, first in repeats.items():
        keys[at] = keys[first]
    tallies = {
        "by Ensembl id": by_id,
        "by an older symbol, or by an orthologue of another name": len(renamed) + n_orthologues,
    }
    notes = [f"Genes identified {how}: {n:,}." for how, n in tallies.items() if n]
    if n_repeats := len(keys) - len(set(keys)):
        notes.append(f"Repeats of a gene that were added together: {n_repeats:,}.")
    if dates:
        outcome = "Their ids were used." if ids else "They match no gene: use the original file."
        notes.append(
            f"Gene names that a spreadsheet made into dates: {len(dates):,} "
            f"({', '.join(dates[:4])}). {outcome}"
        )
    return Identities(keys, shown, notes)


def share_known(names: Sequence[str]) -> float:
    """About how many of these are genes' names, from 0 to 1."""
    sample = [name.strip().upper() for name in names[:: max(1, len(names) // 500)]]
    symbols = _table("symbols")
    known = sum(_undecorated(name) in symbols or bool(ENSEMBL_ID.search(name)) for name in sample)
    return known / max(len(sample), 1)


def _undecorated(name: str) -> str:
    """Without the genome that Cell Ranger puts before a symbol, or the changes that R makes."""
    name = GENOME_PREFIX.sub("", name)
    as_before_r = name[1:] if name[:1] == "X" and name[1:2].isdigit() else name
    as_before_r = as_before_r.replace(".", "-").replace(" ", "-")
    return as_before_r if as_before_r in _table("symbols") else name


def _current_symbols(old: set[str], taken: set[str]) -> dict[str, str]:
    """An alias stands for a gene only if nothing else in the file is, or may be, that gene."""
    if not old:
        return {}
    aliases = _table("aliases")
    meanings = {name: aliases[name].split() for name in old if name in aliases}
    renamed: dict[str, str] = {}
    # Settling one alias can leave another with a single meaning.
    for _ in range(2):
        free = {name: set(genes) - taken for name, genes in meanings.items() if name not in renamed}
        single = {name: genes.pop() for name, genes in free.items() if len(genes) == 1}
        claims = Counter(single.values())
        renamed |= {name: gene for name, gene in single.items() if claims[gene] == 1}
        taken = taken | set(claims)
    return renamed


@cache
def _table(name: str) -> dict[str, str]:
    """symbols: to the orthologue's, or to "". ids: to symbols. aliases: to possible symbols."""
    with (files("hierapp.resources") / "genes.zip").open("rb") as file:
        text = zipfile.ZipFile(file).read(f"{name}.tsv").decode()
    words = text.replace("\n", "\t").split("\t")
    return dict(zip(words[::2], words[1::2], strict=True))
