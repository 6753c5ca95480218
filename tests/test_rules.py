import collections
import pickle

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats
from support import REFERENCE, generated_game, json_lines, wander

from gym_pacman_hitl import Game, GhostPolicy, Layout, PacmanError, State
from gym_pacman_hitl.game.vector import read_vectors
from gym_pacman_hitl.game.views import RelativeView, VectorView


@pytest.mark.parametrize("trace", json_lines(REFERENCE / "traces.jsonl"))
def test_games_replay_as_berkeleys_engine_played_them(trace):
    game = Game(Layout.parse("\n".join(trace["layout"])), trace["ghosts"])
    state = game.initial_state()
    for turn in trace["rounds"]:
        moved, _ = game.after_pacman(state.row[None], np.array([turn["action"]]))
        odds = game.ghost_odds(moved)[0]
        for ghost, expected in enumerate(turn["ghost_action_probabilities"]):
            assert odds[ghost, turn["ghost_actions"][ghost]] == pytest.approx(expected, abs=1e-9)
        state, reward = game.step(state, turn["action"], turn["ghost_actions"])
        assert reward == turn["reward"]
        assert list(state.pacman) == turn["pacman"]
        assert list(map(list, state.ghosts)) == turn["ghosts"]
        assert list(state.scared) == turn["scared"]
    assert state.outcome == trace["outcome"]


def test_the_level_k_rewards():
    game = Game("%P.oG.%\n", rewards="level-k")
    state, rewards = game.initial_state(), []
    for moves in ([1], [3], [3], [3]):
        state, reward = game.step(state, 1, moves)
        rewards.append(reward)
    assert rewards == [1, -1, 99, 501]


@pytest.mark.parametrize("seed", range(12))
def test_transitions_are_distributions_and_states_survive_every_form(seed):
    game = generated_game(seed)
    for state in wander(game, seed, 30):
        for action in range(5):
            assert sum(chance for chance, _, _ in game.transitions(state, action)) == pytest.approx(
                1
            )
        assert State.of(game.layout, **state.to_dict()) == state
        assert hash(pickle.loads(pickle.dumps(state))) == hash(state)
        observation = VectorView().observe(game, state.row[None])
        assert game.state(read_vectors(game, observation)[0]) == state


@pytest.mark.parametrize("seed", range(8))
def test_the_env_samples_what_transitions_lists(seed):
    game = generated_game(seed, (4, 4), food=10)
    state = max(wander(game, seed), key=lambda state: len(game.transitions(state, 4)))
    env = gym.make("PacmanHITL", layout=game.layout, ghosts=game.ghosts)
    env.reset(seed=seed)
    seen = collections.Counter()
    for _ in range(2000):
        env.reset(options={"state": state})
        reward = env.step(4)[1]
        seen[env.unwrapped.state, reward] += 1
    listed = {(after, reward): chance for chance, after, reward in game.transitions(state, 4)}
    assert len(listed) > 1 and set(seen) <= set(listed)
    expected = 2000 * np.array(list(listed.values()))
    assert stats.chisquare([seen[key] for key in listed], expected).pvalue > 1e-4


@pytest.mark.parametrize("seed", range(8))
def test_rotating_a_maze_leaves_relative_states_unchanged(seed):
    game = generated_game(seed, (3, 4), food=8)
    rows = game.layout.rows
    turned = Game("\n".join(map("".join, zip(*rows[::-1], strict=True))))

    def place(position):
        return position[1], len(rows) - 1 - position[0]

    for state in wander(game, seed):
        image = State.of(
            turned.layout,
            pacman=place(state.pacman),
            heading=(state.heading + 1) % 4,
            ghosts=list(map(place, state.ghosts)),
            ghost_headings=[way if way == 4 else (way + 1) % 4 for way in state.ghost_headings],
            scared=state.scared,
            food=map(place, state.food),
            capsules=map(place, state.capsules),
        )
        own = RelativeView().observe(game, state.row[None])
        assert (own == RelativeView().observe(turned, image.row[None])).all()


@pytest.mark.parametrize(
    ("action", "moves", "message"),
    [
        (5, [1], "from 0 to 4"),
        (-1, [1], "from 0 to 4"),
        (0.5, [1], "from 0 to 4"),
        (0, [0], "illegal ghost move"),
        (0, [], "illegal ghost move"),
        (0, [1, 1], "2 ghost actions for 1"),
    ],
)
def test_bad_moves_are_refused(action, moves, message):
    game = Game("small")
    with pytest.raises(PacmanError, match=message):
        game.step(game.initial_state(), action, moves)


def test_a_state_of_another_maze_is_refused():
    with pytest.raises(PacmanError, match="another layout"):
        Game("small").transitions(Game("large").initial_state(), 0)


class Copycat(GhostPolicy):
    def move_probabilities(self, game, states):
        legal = game.legal_ghost_moves(states)
        return legal / legal.sum(axis=2, keepdims=True)


def test_ghosts_written_in_python_play_the_same_games_as_compiled_ones():
    envs = [gym.make("PacmanHITL-medium", ghosts=ghosts) for ghosts in ("random", Copycat())]
    for env in envs:
        env.reset(seed=3)
    for action in [3] * 4 + [0] * 4:
        compiled, python = (env.step(action)[0] for env in envs)
        assert (compiled == python).all()


def test_ghosts_that_break_the_rules_are_refused():
    class Lazy(GhostPolicy):
        def move_probabilities(self, game, states):
            return np.tile(np.eye(5)[4], (len(states), 1, 1))

    game = Game("small", Lazy())
    with pytest.raises(PacmanError, match="Lazy chose an illegal move"):
        game.transitions(game.initial_state(), 0)
