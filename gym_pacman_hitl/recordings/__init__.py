"""Recorded games: the format, Berkeley's files, keyboard play and exports."""

from gym_pacman_hitl.recordings.datasets import export_minari
from gym_pacman_hitl.recordings.ghost_model import fit_ghosts
from gym_pacman_hitl.recordings.reading import DamagedRecordingWarning, read_recordings
from gym_pacman_hitl.recordings.recorder import RecordGames, save_recordings
from gym_pacman_hitl.recordings.recording import Recording

__all__ = [
    "DamagedRecordingWarning",
    "RecordGames",
    "Recording",
    "export_minari",
    "fit_ghosts",
    "read_recordings",
    "save_recordings",
]
