"""Runs ruff, mypy, import-linter and the tests from .venv. Further arguments go to pytest."""

import subprocess
import sys

from install import PYTHON, ROOT

CHECKS = (
    ("ruff", "check", "."),
    ("ruff", "format", "--check", "."),
    ("mypy",),
    ("lint-imports",),
    ("pytest", *sys.argv[1:]),
)

if not PYTHON.exists():
    sys.exit("There is no .venv yet. Run install.py first.")
failed = [
    " ".join((tool, *words))
    for tool, *words in CHECKS
    if subprocess.call([PYTHON.with_name(tool), *words], cwd=ROOT)
]
sys.exit(f"Failed: {'; '.join(failed)}" if failed else 0)
