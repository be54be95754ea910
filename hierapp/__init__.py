"""Learn, curate and apply one tree of cell types."""

import os
import sys

__version__ = "0.1.0"

# By default, idle maths threads spin. Beside another busy program, that makes a job several times
# slower. The libraries read these as they load, so this must come before any of them.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

# Freezing points every library at one runtime already.
if sys.platform == "darwin" and not getattr(sys, "frozen", False):
    from hierapp.openmp import share_one_runtime

    share_one_runtime()
