"""Whole rounds from the two halves in `rules`: sampled, given, or listed with their odds."""

from gym_pacman_hitl.game.actions import ACTIONS
from gym_pacman_hitl.game.chance import Streams, draw, draw_evenly
from gym_pacman_hitl.game.compiling import inlined_kernel, kernel
from gym_pacman_hitl.game.ghosts import ghost_odds
from gym_pacman_hitl.game.rules import copy_row, legal_ghost_moves, move_ghosts, move_pacman
from gym_pacman_hitl.game.state import OUTCOME, PLAYING, Bools, Floats, Ints, Row, Rows
from gym_pacman_hitl.game.tables import Packed, Rules


@inlined_kernel
def play_round(
    rules: Rules, state: Row, action: int, streams: Streams, game: int, moves: Ints
) -> float:
    """One round against built-in ghosts, whose moves are left in `moves`."""
    reward = move_pacman(rules, state, action)
    if state[OUTCOME] != PLAYING:
        return reward
    for ghost in range(rules.ghosts):
        if rules.attack == 0 and rules.flee == 0:
            moves[ghost] = draw_evenly(legal_ghost_moves(rules, state, ghost), streams, game)
        else:
            odds = ghost_odds(rules, state, ghost, rules.attack, rules.flee)
            moves[ghost] = draw(odds, streams, game)
    return reward + move_ghosts(rules, state, moves)


@kernel
def play_rounds(
    packed: Packed, states: Rows, actions: Ints, streams: Streams, moves: Ints, rewards: Floats
) -> None:
    rules = packed[0]
    for game in range(len(states)):
        if states[game, OUTCOME] == PLAYING:
            state = states[game]
            rewards[game] = play_round(rules, state, actions[game], streams, game, moves[game])


@kernel
def start_rounds(packed: Packed, states: Rows, actions: Ints, rewards: Floats) -> None:
    """Pac-Man's half of each round."""
    rules = packed[0]
    for game in range(len(states)):
        if states[game, OUTCOME] == PLAYING:
            rewards[game] = move_pacman(rules, states[game], actions[game])


@kernel
def finish_rounds(
    packed: Packed, states: Rows, odds: Floats, streams: Streams, moves: Ints, rewards: Floats
) -> None:
    """The ghosts' half of each round, drawn from `odds` (games, ghosts, 5)."""
    rules = packed[0]
    for game in range(len(states)):
        if states[game, OUTCOME] == PLAYING:
            for ghost in range(rules.ghosts):
                moves[game, ghost] = draw(odds[game, ghost], streams, game)
            rewards[game] += move_ghosts(rules, states[game], moves[game])


@kernel
def replay_rounds(packed: Packed, states: Rows, actions: Ints, moves: Ints, rewards: Floats) -> int:
    """Fill `states[1:]` from `states[0]`. Returns the rounds played before the game stopped."""
    rules = packed[0]
    for index in range(len(actions)):
        if states[index, OUTCOME] != PLAYING:
            return index
        state = states[index + 1]
        copy_row(states[index], state)
        rewards[index] = move_pacman(rules, state, actions[index])
        rewards[index] += move_ghosts(rules, state, moves[index])
    return len(actions)


@kernel
def mark_legal_ghost_moves(packed: Packed, states: Rows, legal: Bools) -> None:
    rules = packed[0]
    for index in range(len(states)):
        for ghost in range(rules.ghosts):
            for move in range(ACTIONS):
                legal[index, ghost, move] = (
                    legal_ghost_moves(rules, states[index], ghost) >> move & 1
                )


@inlined_kernel
def count_joint_moves(odds: Floats) -> float:
    """How many combinations of moves `odds` (ghosts, 5) allows; a float, as it may be 4 ** 64."""
    count = 1.0
    for ghost in range(len(odds)):
        options = 0
        for move in range(ACTIONS):
            options += odds[ghost, move] > 0
        count *= options
    return count


@inlined_kernel
def first_joint_move(odds: Floats, moves: Ints) -> None:
    for ghost in range(len(odds)):
        moves[ghost] = _next_option(odds, ghost, 0)


@inlined_kernel
def next_joint_move(odds: Floats, moves: Ints) -> bool:
    """Turn `moves` on like an odometer. False once every combination has been seen."""
    for ghost in range(len(odds)):
        moves[ghost] = _next_option(odds, ghost, moves[ghost] + 1)
        if moves[ghost] < ACTIONS:
            return True
        moves[ghost] = _next_option(odds, ghost, 0)
    return False


@inlined_kernel
def joint_probability(odds: Floats, moves: Ints) -> float:
    probability = 1.0
    for ghost in range(len(odds)):
        probability *= odds[ghost, moves[ghost]]
    return probability


@inlined_kernel
def _next_option(odds: Floats, ghost: int, move: int) -> int:
    while move < ACTIONS and odds[ghost, move] == 0:
        move += 1
    return move


@kernel
def count_outcomes(states: Rows, odds: Floats) -> float:
    """An upper bound on the rows that `list_outcomes` writes."""
    total = 0.0
    for index in range(len(states)):
        total += count_joint_moves(odds[index]) if states[index, OUTCOME] == PLAYING else 1.0
    return total


@kernel
def list_outcomes(
    packed: Packed,
    states: Rows,
    odds: Floats,
    moves: Ints,
    sources: Ints,
    outcomes: Rows,
    probabilities: Floats,
    rewards: Floats,
) -> None:
    """Every way in which the ghosts can finish each round, one row for each joint move."""
    rules = packed[0]
    row = 0
    for index in range(len(states)):
        playing = states[index, OUTCOME] == PLAYING
        if playing:
            first_joint_move(odds[index], moves)
        while True:
            copy_row(states[index], outcomes[row])
            sources[row] = index
            probabilities[row] = joint_probability(odds[index], moves) if playing else 1.0
            rewards[row] = move_ghosts(rules, outcomes[row], moves)
            row += 1
            if not (playing and next_joint_move(odds[index], moves)):
                break
