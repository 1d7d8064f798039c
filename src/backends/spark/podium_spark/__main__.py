"""Podium runs a temporary copy of this folder as a script, with a socket as descriptor 3."""

import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).parents[1])

from podium_spark.driver import serve  # noqa: E402 (the path must be set first)

serve(3, Path(__file__).parent)
