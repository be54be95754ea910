"""Where the frozen application starts."""

import os
import sys

from hierapp.cli import main

# Without a console, Windows gives a program no standard streams.
for name in ("stdout", "stderr"):
    if getattr(sys, name) is None:
        setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115, PTH123

sys.exit(main())
