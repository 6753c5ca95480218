"""Q-learning for the ghosts, who share one value function (Sarabu et al. 2018, section 2.2.2).

A ghost's step runs from one of its choices to its next; the corridor between is one transition.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Annotated, Any, Literal, NamedTuple, Self

import msgspec
import numpy as np

from gym_pacman_hitl.agents.approximate import ApproximateQ, imitating_weights
from gym_pacman_hitl.agents.foreign import as_policy
from gym_pacman_hitl.agents.learner import History, checked_settings
from gym_pacman_hitl.agents.policy import Policy
from gym_pacman_hitl.agents.runs import record_games
from gym_pacman_hitl.agents.temporal_difference import Share
from gym_pacman_hitl.errors import PacmanError, whole_number
from gym_pacman_hitl.game.compiling import kernel
from gym_pacman_hitl.game.features import FEATURE_SETS, FeatureView, dot
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.pursuit import BIAS, GHOST_FEATURES, ROOM
from gym_pacman_hitl.game.state import CUT_OFF, OUTCOMES, Floats
from gym_pacman_hitl.game.trained_ghosts import MAX_LOOK_AHEAD, TrainedGhosts
from gym_pacman_hitl.progress import task
from gym_pacman_hitl.recordings.recording import Recording

_GAMES_A_TURN = 25  # between two looks at the newest weights
_REWARD_SCALE = 0.01


@dataclass(frozen=True)
class GhostSettings:
    features: Literal["paper", "rich"] = "rich"
    look_ahead: Annotated[int, msgspec.Meta(ge=0, le=MAX_LOOK_AHEAD)] = 12
    deep: bool = False  # a network for the value, trained as DQN is
    pressure: float = 60.0  # with rich features: what all of Pac-Man's room costs at each choice
    learning_rate: Share = 0.002
    discount: Share = 0.97
    exploration: Share = 0.2
    slip: Share = 0.05


PAPER_SETTINGS: dict[str, Any] = {"features": "paper", "look_ahead": 0}


class Transitions(NamedTuple):
    chosen: Floats  # (steps, features)
    rewards: Floats  # (steps,) discounted, up to the next choice
    discounts: Floats  # (steps,) 0 where the game ended first
    following: Floats  # (steps, 5, features)


class GhostLearner:
    """Trains ghosts against one Pac-Man, or against a mix of which one is drawn for each game.

    Args:
        opponents: a policy, or a mapping from policies to their shares.
        start: ghosts with the same features, whose values to begin with.
        settings: the fields of `GhostSettings`.

    `ghosts` is the result, and `history` has Pac-Man's outcomes and the ghosts' scores.
    """

    def __init__(
        self,
        game: Game,
        opponents: Any,
        seed: int = 0,
        start: TrainedGhosts | None = None,
        **settings: Any,
    ) -> None:
        if not game.layout.num_ghosts:
            raise PacmanError(f"{game.layout.name} has no ghosts to train")
        self.game, self.settings = game, checked_settings(GhostSettings, "a ghost", settings)
        mix = opponents if isinstance(opponents, Mapping) else {opponents: 1.0}
        self._opponents = [as_policy(policy) for policy in sorted(mix, key=lambda own: -mix[own])]
        self._shares = np.sort(list(mix.values()))[::-1] / sum(mix.values())
        self._rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(2,)))
        self.history = History()
        own, size = self.settings, len(GHOST_FEATURES[self.settings.features])
        prey = (
            [_model_of(policy, game, seed) for policy in self._opponents] if own.look_ahead else []
        )
        self.ghosts = TrainedGhosts(
            own.features, (0.0,) * size, (), tuple(prey), own.look_ahead, own.slip
        )
        if start is not None:
            self.ghosts = dataclasses.replace(
                self.ghosts, weights=start.weights, hidden=start.hidden
            )
        self._network = None
        if own.deep or self.ghosts.hidden:
            from gym_pacman_hitl.agents.ghost_network import GhostNetwork

            self._network = GhostNetwork(*self.ghosts.brain, seed)

    def learn(self, episodes: int = 1000) -> Self:
        """The values are learned without the look-ahead, which only ever adds kills to them."""
        episodes = whole_number("episodes", episodes, 1)
        with task("Training ghosts", episodes) as advance:
            for done in range(0, episodes, _GAMES_A_TURN):
                explorers = dataclasses.replace(
                    self.ghosts, look_ahead=0, slip=self.settings.exploration
                )
                games = self._play(explorers, min(_GAMES_A_TURN, episodes - done))
                parts = [part for game in games for part in self._transitions(explorers, game)]
                if parts:
                    self._update(Transitions(*map(np.concatenate, zip(*parts, strict=True))))
                self.history += History(
                    np.array([OUTCOMES.index(g.outcome) or CUT_OFF for g in games]),
                    np.array([game.ghost_rewards.sum() for game in games]),
                    np.array([game.rounds for game in games]),
                )
                advance(len(games))
        return self

    def _play(self, ghosts: TrainedGhosts, count: int) -> Sequence[Recording]:
        game, counts = self.game.against(ghosts), self._rng.multinomial(count, self._shares)
        pairs = zip(self._opponents, counts, strict=True)
        return [own for policy, n in pairs if n for own in record_games(policy, game, n, self._rng)]

    def _transitions(self, ghosts: TrainedGhosts, recording: Recording) -> list[Transitions]:
        states, moves = recording.ghost_turns()
        options, discount = ghosts.options(self.game, states), self.settings.discount
        backwards = recording.ghost_rewards[::-1].tolist()
        returns = np.array([*accumulate(backwards, lambda later, now: now + discount * later)])[
            ::-1
        ]
        parts = []
        for ghost in range(moves.shape[1]):
            rounds = np.flatnonzero(options[:, ghost, :, BIAS].any(axis=1))
            if len(rounds):
                chosen = options[rounds, ghost, moves[rounds, ghost]]
                discounts = np.append(discount ** np.diff(rounds), 0)
                rewards = returns[rounds] - discounts * np.roll(returns[rounds], -1)
                if chosen.shape[1] > ROOM:
                    rewards -= self.settings.pressure * chosen[:, ROOM]
                steps = (
                    chosen,
                    _REWARD_SCALE * rewards,
                    discounts,
                    options[np.roll(rounds, -1), ghost],
                )
                known = len(rounds) - (recording.outcome is None)  # a cut-off game has a future
                parts.append(Transitions(*(column[:known] for column in steps)))
        return parts

    def _update(self, steps: Transitions) -> None:
        if self._network is None:
            weights, hidden = map(np.copy, self.ghosts.brain)
            _q_updates(weights, self.settings.learning_rate, *steps)
        else:
            weights, hidden = self._network.update(steps, self.settings.learning_rate)
        if not (np.abs(weights) < 1e9).all():
            raise PacmanError("the ghosts' weights diverged: lower learning_rate")
        self.ghosts = dataclasses.replace(
            self.ghosts, weights=tuple(weights.tolist()), hidden=tuple(map(tuple, hidden.tolist()))
        )


def _model_of(policy: Policy, game: Game, seed: int) -> tuple[float, ...]:
    """A linear Pac-Man is his own model. Any other is imitated."""
    if isinstance(policy, ApproximateQ) and isinstance(policy.settings.features, str):
        return tuple(policy.weights[: len(FEATURE_SETS[policy.settings.features])].tolist())
    return tuple(imitating_weights(policy, FeatureView("rich"), game, seed).tolist())


@kernel
def _q_updates(
    weights: Floats,
    rate: float,
    chosen: Floats,
    rewards: Floats,
    discounts: Floats,
    following: Floats,
) -> None:
    for step in range(len(rewards)):
        best = -np.inf
        for option in following[step]:
            if option[BIAS] > 0:
                best = max(best, dot(option, weights))
        error = rewards[step] + discounts[step] * best - dot(chosen[step], weights)
        for feature in range(len(weights)):
            weights[feature] += rate * error * chosen[step, feature]
