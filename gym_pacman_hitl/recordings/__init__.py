"""Recorded games: the format, Berkeley's files, and keyboard play."""

from gym_pacman_hitl.recordings.reading import DamagedRecordingWarning, read_recordings
from gym_pacman_hitl.recordings.recorder import RecordGames, save_recordings
from gym_pacman_hitl.recordings.recording import Recording

__all__ = [
    "DamagedRecordingWarning",
    "RecordGames",
    "Recording",
    "read_recordings",
    "save_recordings",
]
