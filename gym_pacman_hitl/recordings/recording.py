"""One recorded game."""

import functools
import uuid
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.layout import Layout
from gym_pacman_hitl.game.state import (
    LOST,
    OUTCOME,
    OUTCOMES,
    PACMAN,
    PLAYING,
    Bools,
    Floats,
    Ints,
    Outcome,
    Rows,
    State,
)
from gym_pacman_hitl.game.views import RelativeView


class RelativeMoves(NamedTuple):
    states: Rows
    actions: Ints
    fatal: Bools  # whether the round ended in death


def new_id() -> str:
    return uuid.uuid4().hex[:16]


@dataclass(frozen=True, eq=False)
class Recording:
    """A start and every move, which is enough to replay a game. Making one checks the moves."""

    start: State
    actions: Ints  # (rounds,)
    ghost_actions: Ints  # (rounds, ghosts); those that the game's end cut off mean nothing
    ghosts: str = "random"  # the name of the policy that moved them
    rewards: str = "berkeley"
    player: str = "anonymous"
    simulated: bool = False  # played by a script or an agent, not by a person
    id: str = field(default_factory=new_id)
    rows: Rows = field(init=False, repr=False)  # (rounds + 1, width): each state, the start first
    round_rewards: Floats = field(init=False, repr=False)

    def __post_init__(self) -> None:
        rows, rewards = self.game.replay(self.start, self.actions, self.ghost_actions)
        object.__setattr__(self, "rows", rows)
        object.__setattr__(self, "round_rewards", rewards)

    @property
    def layout(self) -> Layout:
        return self.start.layout

    @property
    def game(self) -> Game:
        """The rules to replay by. Replaying needs no ghost policy, so this has the default."""
        return replay_game(self.layout, self.layout.name, self.rewards)

    @property
    def player_label(self) -> str:
        """The player's name, marked if that was a script."""
        marked = "simulated" in self.player or not self.simulated
        return self.player if marked else f"{self.player} (simulated)"

    @property
    def states(self) -> list[State]:
        return [State(self.layout, row.tobytes()) for row in self.rows]

    @property
    def rounds(self) -> int:
        return len(self.actions)

    @property
    def score(self) -> float:
        return float(self.round_rewards.sum())

    @property
    def ghost_rewards(self) -> Floats:
        """Each round's reward for every ghost."""
        return np.asarray(self.game.ghost_rewards(self.round_rewards))

    @property
    def outcome(self) -> Outcome | None:
        """None for a game that was abandoned or cut off."""
        return OUTCOMES[int(self.rows[-1, OUTCOME])]

    @property
    def from_the_start(self) -> bool:
        """False for a drill, or any other game that was resumed from a state."""
        return self.start == self.game.initial_state()

    def relative_moves(self) -> RelativeMoves:
        """Each real move, Stops left out, as the thesis sees it."""
        game, view, rows = self.game, RelativeView(), self.rows
        moved = rows[:-1, PACMAN] != rows[1:, PACMAN]
        before, fatal = rows[:-1][moved], rows[1:, OUTCOME][moved] == LOST
        actions = view.own_actions(game, before, self.actions[moved])
        return RelativeMoves(view.observe(game, before), actions, fatal)

    def ghost_turns(self) -> tuple[Rows, Ints]:
        """The states in which the ghosts were to move, and their moves."""
        states, _ = self.game.after_pacman(self.rows[:-1], np.ascontiguousarray(self.actions, int))
        live = states[:, OUTCOME] == PLAYING
        return states[live], self.ghost_actions[live]

    def __repr__(self) -> str:
        return (
            f"Recording(player={self.player!r}, layout={self.layout.name!r},"
            f" rounds={self.rounds}, score={self.score:.0f}, outcome={self.outcome!r})"
        )


@functools.lru_cache(maxsize=32)
def replay_game(layout: Layout, name: str, rewards: str) -> Game:
    """Games on one maze share its tables. Equal layouts may differ in name, hence `name`."""
    return Game(layout, rewards=rewards)
