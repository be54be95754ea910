"""Gathers the licences of everything that is frozen with hierapp."""

import re
import shutil
import subprocess
import sysconfig
from importlib.metadata import distributions
from pathlib import Path

LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
PREFACE = """\
hierapp includes the following software. Each part's source is available from the address given,
or from its distribution. Qt and PySide6 are used under the LGPL, version 3: they are
separate files in the application's folder, which you may replace with builds of your own.
The sources of the gene table and the Cell Ontology are credited in the manual.
"""


def write_licences(folder, path):
    internal = folder / "_internal"
    sections = [_python(), *_packages(internal), *_system_libraries(internal)]
    rule = "=" * 80
    text = "".join(f"\n{rule}\n{title}\n{rule}\n\n{body}\n" for title, body in sections)
    path.write_text(PREFACE + text, encoding="utf-8")


def _python():
    homes = (Path(sysconfig.get_path(place)) / "LICENSE.txt" for place in ("stdlib", "data"))
    found = [_read(path) for path in homes if path.exists()]
    return "Python", "".join(found) or "https://docs.python.org/3/license.html"


def _packages(internal):
    for package in sorted(distributions(path=[str(internal)]), key=lambda p: p.name.lower()):
        if package.name != "hierapp":
            keys = ("License-Expression", "License", "Home-page", "Project-URL")
            facts = [f"{k}: {value}" for k in keys for value in package.metadata.get_all(k, [])]
            # The installed copy has them all, where the frozen one has only those in its metadata.
            files = next(iter(distributions(name=package.name))).files
            texts = [
                _read(file.locate())
                for file in files
                if LICENCE_FILE.search(str(file)) and file.suffix not in (".py", ".pyc")
            ]
            yield f"{package.name} {package.version}", "\n".join([*facts, "", *texts])


def _system_libraries(internal):
    if not shutil.which("dpkg"):
        return
    patterns = [f"*/{path.name}" for path in internal.glob("lib*.so*") if not path.is_symlink()]
    owners = subprocess.run(["dpkg", "--search", *patterns], capture_output=True, text=True).stdout
    for package in sorted(set(re.findall(r"^[a-z0-9.+-]+(?=:)", owners, re.MULTILINE))):
        if (notice := Path("/usr/share/doc", package, "copyright")).exists():
            yield package, _read(notice)
    for name in ("LGPL-2.1", "LGPL-3", "GPL-3", "Apache-2.0"):  # Those notices refer to these.
        yield name, _read(Path("/usr/share/common-licenses", name))


def _read(path):
    return path.read_text(encoding="utf-8", errors="replace")
