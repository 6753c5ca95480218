"""Plays a policy for many games, and keeps the results or the recordings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gym_pacman_hitl import ROUND_LIMIT
from gym_pacman_hitl.agents.batch import HUNGER, NUMBER, Batch
from gym_pacman_hitl.agents.policy import Policy
from gym_pacman_hitl.agents.shielded import as_played
from gym_pacman_hitl.envs.setting import Setting, setting_of
from gym_pacman_hitl.envs.wrappers import Env
from gym_pacman_hitl.game.chance import Seed, Streams, generator, new_streams, uniform
from gym_pacman_hitl.game.compiling import kernel
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.state import Floats, Ints, Rows, State
from gym_pacman_hitl.progress import task
from gym_pacman_hitl.recordings.recording import Recording

_LANES = 4096
_DEMONSTRATION_LANES = 10  # few, so that games run on to their ends


@dataclass(frozen=True)
class Runs:
    """Each game's outcome code, score, length and last cell, and three totals over all games."""

    outcomes: Ints
    scores: Floats
    rounds: Ints
    cells: Ints
    random_choices: int
    random_ghost_choices: int
    interventions: int  # rounds in which a shield stepped in

    def count(self, outcome: int) -> int:
        return int(np.count_nonzero(self.outcomes == outcome))


def play_games(
    policy: Policy,
    game: Game,
    games: int,
    round_limit: int,
    seed: Seed = None,
    start: State | None = None,
    history: list[tuple[Ints, Ints, Ints]] | None = None,
) -> Runs:
    """`history`, if given, receives each round's game numbers, actions and ghost moves."""
    rng = generator(seed)
    batch = Batch(game, games, _LANES, round_limit, rng, start)
    # Counting has a stream to itself, so that it cannot change the games.
    tally_stream = new_streams(rng, 1)
    guesses, interventions = np.zeros(2, np.int64), np.zeros(1, np.int64)
    with task(f"Playing {policy.name}", games) as advance:
        while len(batch):
            hunger = batch.lanes[:, HUNGER] if policy.has_memory else None
            decision = policy.decide(game, batch.states, hunger=hunger)
            actions = batch.draw(decision.odds)
            if decision.guesses is not None:
                _count_events(decision.guesses, tally_stream, guesses)
            if decision.blocked is not None:
                _count_events(decision.blocked[:, None], tally_stream, interventions)
            finished = batch.finished
            if history is None:
                batch.play(actions)
            else:
                history.append((batch.lanes[:, NUMBER].copy(), actions, batch.play(actions)))
            advance(batch.finished - finished)
    return Runs(
        batch.outcomes,
        batch.scores,
        batch.rounds,
        batch.cells,
        *guesses.tolist(),
        *interventions.tolist(),
    )


def record_games(
    policy: Any,
    env: Env | Game | Setting,
    games: int = 1,
    seed: Seed = None,
    start: State | None = None,
) -> list[Recording]:
    """Games that a policy plays, as recordings marked simulated."""
    setting = setting_of(env)
    game, played = setting.game, as_played(policy, setting)
    history: list[tuple[Ints, Ints, Ints]] = []
    runs = play_games(played, game, games, setting.round_limit, seed, start, history)
    numbers, actions, moves = map(np.concatenate, zip(*history, strict=True))
    details = game.ghosts.name, game.rewards, played.name, True
    return [
        Recording(start or game.initial_state(), actions[rounds], moves[rounds], *details)
        for rounds in np.split(np.argsort(numbers, kind="stable"), runs.rounds.cumsum()[:-1])
    ]


def demonstrations(policy: Policy, game: Game, count: int, seed: Seed) -> tuple[Rows, Floats]:
    """About `count` states that a policy meets in its own games, and its distribution in each."""
    batch = Batch(game, count, _DEMONSTRATION_LANES, ROUND_LIMIT, seed)
    states: list[Rows] = []
    odds = []
    while len(states) * _DEMONSTRATION_LANES < count and len(batch):
        states.append(batch.states.copy())
        odds.append(policy.decide(game, batch.states).odds)
        batch.play(batch.draw(odds[-1]))
    return np.concatenate(states), np.concatenate(odds)


@kernel
def _count_events(probabilities: Floats, stream: Streams, totals: Ints) -> None:
    """One draw serves a whole row, so a rarer event happens only along with a likelier one."""
    for lane in range(len(probabilities)):
        point = uniform(stream, 0)
        for event in range(len(totals)):
            totals[event] += point < probabilities[lane, event]
