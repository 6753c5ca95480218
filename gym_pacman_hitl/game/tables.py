"""A game's fixed facts, packed into the one record that compiled code calls `rules`."""

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gym_pacman_hitl.game.actions import ACTIONS, DIRECTIONS, OPPOSITE, STOP
from gym_pacman_hitl.game.layout import MAX_CELLS, MAX_GHOSTS, Layout
from gym_pacman_hitl.game.state import first_pellet_word

Rules = Any  # one record of the RULES dtype; its fields are attributes
# Python hands kernels an array of that one record, which crosses 20 times as fast as the record.
Packed = NDArray[np.void]


class Rewards(NamedTuple):
    time: float
    food: float
    ghost: float
    win: float
    death: float


REWARDS = {
    "berkeley": Rewards(time=-1, food=10, ghost=200, win=500, death=-500),
    "level-k": Rewards(time=-1, food=2, ghost=100, win=500, death=-500),
}

NO_PELLET = -1

# Fixed sizes give every maze the same type, so nothing compiles twice. One spare cell, numbered
# `cells`, has no exits and touches nothing: the shield parks ghosts there that cannot matter.
_SLOTS = MAX_CELLS + 1
RULES = np.dtype(
    [
        *((f"{name}_reward", np.float64) for name in Rewards._fields),
        ("attack", np.float64),  # the share of a ghost's probability for closing in
        ("flee", np.float64),  # the same for getting away, when scared
        ("height", np.int64),
        ("width", np.int64),
        ("cells", np.int64),
        ("ghosts", np.int64),
        ("pellets", np.int64),
        ("capsules", np.int64),  # pellets numbered below this are capsules
        ("first_pellet_word", np.int64),
        ("row", np.int32, (_SLOTS,)),
        ("column", np.int32, (_SLOTS,)),
        ("ghost_start", np.int16, (MAX_GHOSTS,)),
        ("neighbor", np.int16, (_SLOTS, ACTIONS)),  # the cell itself where a wall is
        ("pellet_at", np.int16, (_SLOTS,)),
        ("pellet_cell", np.int16, (_SLOTS,)),
        ("exits", np.int8, (_SLOTS,)),  # one bit a direction
        ("ghost_exits", np.int8, (_SLOTS, ACTIONS)),  # one bit a legal move, by facing
    ],
    align=True,
)


def pack_rules(layout: Layout, rewards: Rewards, attack: float, flee: float) -> Packed:
    packed = np.zeros(1, RULES)
    rules: Rules = packed.view(np.recarray)[0]
    for name, value in rewards._asdict().items():
        rules[f"{name}_reward"] = value
    rules.attack, rules.flee = attack, flee
    rules.height, rules.width = layout.shape
    rules.cells = cells = len(layout.cells)
    rules.ghosts = layout.num_ghosts
    rules.pellets, rules.capsules = len(layout.pellets), len(layout.capsules)
    rules.first_pellet_word = first_pellet_word(layout)

    number = layout.cell_numbers
    rules.row[:cells], rules.column[:cells] = layout.positions.T
    rules.ghost_start[: layout.num_ghosts] = [number[start] for start in layout.ghosts]
    pellet_cells = [number[position] for position in layout.pellets]
    rules.pellet_cell[: len(pellet_cells)] = pellet_cells
    rules.pellet_at[: cells + 1] = NO_PELLET
    rules.pellet_at[pellet_cells] = range(len(pellet_cells))

    itself = np.arange(cells + 1)[:, None]
    neighbor = rules.neighbor[: cells + 1]
    neighbor[:] = itself
    for cell, position in enumerate(layout.cells):
        for way, target in layout.exits(position).items():
            neighbor[cell, way] = number[target]
    rules.exits[: cells + 1] = exits = (neighbor != itself) @ (1 << np.arange(ACTIONS))
    for facing in range(DIRECTIONS + 1):
        onward = exits & ~(1 << OPPOSITE[facing])
        legal = np.where(onward > 0, onward, exits)  # a ghost reverses only in a dead end
        rules.ghost_exits[: cells + 1, facing] = np.where(legal > 0, legal, 1 << STOP)
    return packed


def unpack_rules(packed: Packed) -> Rules:
    """The same fields, quick to read from Python."""
    return SimpleNamespace(**{name: packed[name][0] for name in RULES.names or ()})
