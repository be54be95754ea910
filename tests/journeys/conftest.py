from tests.gui.conftest import *  # noqa: F403
