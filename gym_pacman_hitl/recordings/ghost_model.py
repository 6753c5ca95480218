"""Learns how ghosts move from recordings, for a shield to assume (Jansen et al. 2020)."""

import numpy as np

from gym_pacman_hitl.game.ghosts import DirectionalGhosts
from gym_pacman_hitl.game.state import TIMER, Floats, ghost_fields
from gym_pacman_hitl.recordings.reading import Sources, read_recordings


def fit_ghosts(sources: Sources) -> DirectionalGhosts:
    """The shares for attacking and for fleeing under which the recorded moves are most probable.

    One made-up move against the trend keeps each below 1, so no legal move is ever ruled out.
    """
    ratios, scared = [], []
    for recording in read_recordings(sources):
        game, (states, moves) = recording.game, recording.ghost_turns()
        even, aimed = (
            np.take_along_axis(ghosts.move_probabilities(game, states), moves[..., None], 2)[..., 0]
            for ghosts in (DirectionalGhosts(0, 0), DirectionalGhosts(1, 1))
        )
        made = even > 0  # a death cuts the later ghosts' moves off
        ratios.append(aimed[made] / even[made])
        scared.append(ghost_fields(game.layout, states)[..., TIMER][made] > 0)
    ratio, fleeing = np.concatenate(ratios), np.concatenate(scared)
    return DirectionalGhosts(_likeliest_share(ratio[~fleeing]), _likeliest_share(ratio[fleeing]))


def _likeliest_share(ratios: Floats) -> float:
    from scipy import optimize  # slow to import

    gains = np.append(ratios, 0) - 1
    best = optimize.minimize_scalar(lambda share: -np.log1p(share * gains).sum(), bounds=(0, 1))
    return min(round(float(best.x), 3), 0.999)
