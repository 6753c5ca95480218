"""Recordings as Minari datasets, for offline RL tools."""

import re
import warnings
from typing import Any

import gymnasium
import numpy as np

from gym_pacman_hitl import ROUND_LIMIT
from gym_pacman_hitl.envs.wrappers import with_view
from gym_pacman_hitl.errors import PacmanError, one_of, require_extra
from gym_pacman_hitl.game.actions import STOP
from gym_pacman_hitl.game.ghosts import built_in_ghosts
from gym_pacman_hitl.game.layout import Layout
from gym_pacman_hitl.game.state import LOST, OUTCOME, PACMAN
from gym_pacman_hitl.game.views import VIEWS, View
from gym_pacman_hitl.layouts import BUNDLED
from gym_pacman_hitl.recordings.reading import Sources, read_recordings
from gym_pacman_hitl.recordings.recording import Recording


def export_minari(sources: Sources, dataset_id: str, view: str = "vector") -> list[str]:
    """Write recordings to Minari's local store, and return the ids of the new datasets.

    A dataset has one env, so games under several rules give several: `pacman/player-v0` becomes
    `pacman/player-ring-v0` and so on. A dataset that exists is never replaced.
    """
    minari = require_extra("minari", "export to Minari", "minari")
    seen = VIEWS[one_of("view", view, VIEWS)]
    parts = re.fullmatch(r"((?:[-\w]{2,}/)*[-\w]+?)(-v\d+)?", dataset_id, re.ASCII)
    if parts is None:
        raise PacmanError(f"a dataset's id looks like pacman/player-v0, not {dataset_id!r}")
    groups: dict[tuple[Layout, str, str], list[Recording]] = {}
    for game in read_recordings(sources):
        groups.setdefault((game.layout, game.ghosts, game.rewards), []).append(game)
    names = [re.sub(r"[^A-Za-z0-9]+", "_", layout.name) for layout, _, _ in groups]
    if len(set(names)) < len(names):
        names = [f"{name}-{number}" for number, name in enumerate(names, 1)]
    ids = [f"{parts[1]}{f'-{name}' * (len(names) > 1)}{parts[2] or '-v0'}" for name in names]
    for name in ids:
        if minari.storage.get_dataset_path(name).exists():
            raise PacmanError(f"the Minari dataset {name} exists: choose another id or version")
    for name, games in zip(ids, groups.values(), strict=True):
        _write(minari, name, games, seen)
    return ids


def _write(minari: Any, dataset_id: str, games: list[Recording], view: View) -> None:
    layout, ghosts = games[0].layout, games[0].ghosts
    bundled = layout.name in BUNDLED and Layout.load(layout.name).rows == layout.rows
    env = gymnasium.make(
        "PacmanHITL",
        max_episode_steps=max(ROUND_LIMIT, *(game.rounds for game in games)),
        layout=layout.name if bundled else f"{layout}\n",
        ghosts=ghosts if built_in_ghosts(ghosts) else "random",
        num_ghosts=layout.num_ghosts,
        rewards=games[0].rewards,
    )
    description = f"Pac-Man on {layout.name}, against {ghosts} ghosts."
    if not built_in_ghosts(ghosts):
        description += " The recovered env has random ghosts instead."
    simulated = sum(game.simulated for game in games)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"`\w+` is set to None")
        minari.create_dataset_from_buffers(
            dataset_id,
            [minari.data_collector.EpisodeBuffer(**_episode(game, view)) for game in games],
            with_view(env, view),
            algorithm_name=f"recorded play ({simulated} of {len(games)} games simulated)",
            description=description,
            jpeg_encoding=False,
        )


def _episode(recording: Recording, view: View) -> dict[str, Any]:
    game, rows = recording.game, recording.rows
    moves = np.where(rows[:-1, PACMAN] == rows[1:, PACMAN], STOP, recording.actions)
    last = np.arange(recording.rounds) == recording.rounds - 1
    return {
        "observations": view.observe(game, rows),
        "actions": view.own_actions(game, rows[:-1], moves),
        "rewards": recording.round_rewards,
        "terminations": last & (recording.outcome is not None),
        "truncations": last & (recording.outcome is None),
        "infos": {
            "action_mask": view.masks(game, rows, game.legal_actions(rows)).astype(np.int8),
            "cost": (rows[:, OUTCOME] == LOST).astype(np.float64),
        },
    }
