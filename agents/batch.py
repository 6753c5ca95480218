"""Many games played side by side. Test runs, statistical verification and learners all use it."""

import numpy as np

from gym_pacman_hitl.errors import whole_number
from gym_pacman_hitl.game.chance import Seed, Streams, draw_actions, new_streams
from gym_pacman_hitl.game.compiling import kernel
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.rules import copy_row
from gym_pacman_hitl.game.state import (
    CUT_OFF,
    FOOD_LEFT,
    OUTCOME,
    PACMAN,
    PLAYING,
    Floats,
    Ints,
    Row,
    Rows,
    State,
)

MAX_GAMES = 20_000_000

# What a lane knows of its game. SEAT stays with a lane when lanes are packed together.
NUMBER, SEAT, ROUNDS, HUNGER, _FOOD, _COUNTED, _LANE_FIELDS = range(7)


class Batch:
    """Plays `games` games, `lanes` at a time. Each has its own random stream, so what a policy
    does in it does not depend on `lanes`.

    With `linger`, a finished game stays for one more turn, for a learner to see how it ended.
    """

    def __init__(
        self,
        game: Game,
        games: int,
        lanes: int,
        round_limit: int,
        seed: Seed = None,
        start: State | None = None,
        linger: bool = False,
    ) -> None:
        self.game, self.linger = game, linger
        self.round_limit = whole_number("the round limit", round_limit, 1, 2**62)
        self._start = game.live_row(start or game.initial_state())
        self._seeds = new_streams(seed, whole_number("the number of games", games, 1, MAX_GAMES))
        self.started = lanes = min(lanes, games)
        self.states = np.tile(self._start, (lanes, 1))
        self.streams = self._seeds[:lanes].copy()
        self.lanes = np.zeros((lanes, _LANE_FIELDS), np.int64)
        self.lanes[:, NUMBER] = self.lanes[:, SEAT] = np.arange(lanes)
        self.lanes[:, _FOOD] = self._start[FOOD_LEFT]
        self.rewards = np.zeros(lanes)  # of each lane's last round
        self.outcomes = np.full(games, PLAYING)
        self.scores = np.zeros(games)
        self.rounds = np.zeros(games, np.int64)
        self.cells = np.zeros(games, np.int64)  # where Pac-Man ended

    def __len__(self) -> int:
        return len(self.states)

    @property
    def finished(self) -> int:
        return self.started - len(self)

    def draw(self, odds: Floats) -> Ints:
        return draw_actions(odds, self.streams)

    def play(self, actions: Ints) -> Ints:
        """Play a round, and start new games in lanes that come free. Returns the ghosts' moves."""
        rewards, moves = self.game.play(self.states, actions, self.streams)
        live, self.started = _settle(
            (self.states, self.streams, self.lanes, rewards),
            (self.outcomes, self.scores, self.rounds, self.cells),
            self._start,
            self._seeds,
            self.started,
            self.round_limit,
            self.linger,
        )
        self.rewards = rewards[:live]
        if live < len(self):
            self.states, self.streams = self.states[:live], self.streams[:live]
            self.lanes = self.lanes[:live]
        return moves


@kernel
def _settle(
    current: tuple[Rows, Streams, Ints, Floats],
    results: tuple[Ints, Floats, Ints, Ints],
    start: Row,
    seeds: Streams,
    started: int,
    round_limit: int,
    linger: bool,
) -> tuple[int, int]:
    """Count a round. Returns how many lanes are left in use, and how many games have begun."""
    states, streams, lanes, rewards = current
    outcomes, scores, rounds, cells = results
    live = len(states)
    for index in range(live - 1, -1, -1):
        state, lane = states[index], lanes[index]
        if not lane[_COUNTED]:
            lane[ROUNDS] += 1
            lane[HUNGER] = lane[HUNGER] + 1 if state[FOOD_LEFT] == lane[_FOOD] else 0
            lane[_FOOD] = state[FOOD_LEFT]
            scores[lane[NUMBER]] += rewards[index]
            if state[OUTCOME] == PLAYING and lane[ROUNDS] < round_limit:
                continue
            if state[OUTCOME] == PLAYING:
                state[OUTCOME] = CUT_OFF
            outcomes[lane[NUMBER]], rounds[lane[NUMBER]] = state[OUTCOME], lane[ROUNDS]
            cells[lane[NUMBER]] = state[PACMAN]
            lane[_COUNTED] = True
            if linger:
                continue
        if started < len(seeds):
            copy_row(start, state)
            lane[ROUNDS] = lane[HUNGER] = lane[_COUNTED] = 0
            lane[NUMBER], lane[_FOOD], streams[index] = started, start[FOOD_LEFT], seeds[started]
            started += 1
        else:
            live -= 1
            copy_row(states[live], state)
            copy_row(lanes[live], lane)
            streams[index], rewards[index] = streams[live], rewards[live]
    return live, started
