"""A policy of your own. From this folder, `pacman-hitl verify plug_in_agent:Coward` finds it."""

import numpy as np

from gym_pacman_hitl import Game
from gym_pacman_hitl.agents import Policy
from gym_pacman_hitl.game import RelativeView
from gym_pacman_hitl.verification import Verifier


class Coward(Policy):
    """Takes any exit that has no ghost within two cells."""

    view = RelativeView()

    def action_probabilities(self, observations, masks):
        ghosts = observations[:, 5:]  # the distance along each exit; 0 is none
        weights = np.zeros(masks.shape)
        weights[:, :4] = masks[:, :4] * np.where((ghosts == 1) | (ghosts == 2), 0.01, 1)
        return weights / weights.sum(axis=1, keepdims=True)


if __name__ == "__main__":
    print(Verifier(Game("small")).check(Coward(), horizon=100))
