"""The bundled mazes, by name."""

from pathlib import Path

BUNDLED = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.lay"))}

# The study's mazes. Between them they are rich in every field piece; none is used for testing.
TRAINING = ("ring", "corners", "alcoves", "corridors", "junctions", "crossings", "courtyard")
