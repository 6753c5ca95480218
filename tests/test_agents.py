import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

from gym_pacman_hitl import Game, PacmanError, RelativeState
from gym_pacman_hitl.agents import (
    FoodAgent,
    GhostAgent,
    GreedyAgent,
    MixedAgent,
    RandomAgent,
    SafeAgent,
    Strategy,
)
from gym_pacman_hitl.experiments import evaluate
from gym_pacman_hitl.results import share_interval
from gym_pacman_hitl.verification import Verifier


def straight(food, ghosts):
    """A corridor, with the distances ahead and behind."""
    return [1, food[0], 0, 0, food[1], ghosts[0], 0, 0, ghosts[1]]


@pytest.fixture
def written():
    """Go three times towards food, and Reverse once from a near ghost, after dying there twice."""
    states = np.array([straight((1, 9), (20, 0)), straight((1, 9), (2, 0))], np.int16)
    counts, fatal = np.array([[3, 0, 0, 0], [0, 0, 0, 1]]), np.array([[0] * 4, [2, 0, 0, 0]])
    return Strategy(states, counts, fatal)


def test_each_agent_sums_its_own_keys(written):
    def go(agent, ghosts):
        return agent.action_probabilities(straight((1, 15), ghosts))[0, 0]

    assert go(GreedyAgent(written), (3, 0)) == 0
    assert go(GreedyAgent(written), (4, 0)) == 0.5
    assert go(GreedyAgent(written, edges=(1, 4, 8, 15)), (4, 0)) == 0
    assert go(GhostAgent(written, fatal_moves=True), (3, 0)) == pytest.approx(2 / 3)
    assert go(FoodAgent(written), (3, 0)) == 0.75
    assert go(MixedAgent(written), (3, 0)) == pytest.approx(0.2 * 0.75)
    assert [go(SafeAgent(written), ghosts) for ghosts in ((3, 0), (4, 0), (1, 0))] == [0, 0.75, 0.5]


def test_without_data_every_move_is_a_random_choice():
    game = Game("small")
    mixed = evaluate(MixedAgent(Strategy()), game, 2000)
    assert mixed.random_choices == mixed.steps
    assert mixed.random_ghost_choices / mixed.steps == pytest.approx(0.8, abs=0.01)
    assert evaluate(GhostAgent(Strategy()), game).random_ghost_choices == 0


def test_random_play_on_small_is_the_thesiss():
    runs = evaluate(RandomAgent(), Game("small"), 50_000)
    assert runs.steps / runs.games == pytest.approx(13.4, abs=0.2)
    assert runs.mean_score == pytest.approx(-464.7, abs=1.5)


def test_strategies_merge_save_and_load(games, strategy, tmp_path):
    assert Strategy.from_recordings(games[:5]) + Strategy.from_recordings(games[5:]) == strategy
    assert Strategy.from_recordings(games, observations=100).observations == 100
    assert strategy.fatal.sum() > 0 and "simulated" in str(strategy)
    path = tmp_path / "strategy.json"
    strategy.save(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b" \r\n"))
    assert Strategy.load(path) == strategy


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version":1', '"version":2', "version 2"),
        ('"Straight"', '"Wiggle"', "unknown way 'Wiggle'"),
        ('"counts":{"Go":3', '"counts":{"Left":3', "no exit 'Left'"),
        ('"Go":3', '"Go":-3', ">= 0"),
        ("]}", "", "truncated"),
    ],
)
def test_a_bad_strategy_names_the_cause(old, new, message, written, tmp_path):
    path = tmp_path / "strategy.json"
    written.save(path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(PacmanError, match=f"strategy.json.*{message}"):
        Strategy.load(path)


def test_sb3s_evaluation_and_test_runs_agree_with_storm(strategy):
    agent, game = SafeAgent(strategy).seed(0), Game("small")
    exact = Verifier(game).check(agent).win.middle
    envs = make_vec_env("PacmanHITL-small", 16, seed=0, wrapper_class=RelativeState)
    scores, _ = evaluate_policy(agent, envs, 1600, return_episode_rewards=True)
    low, high = share_interval(sum(score > 0 for score in scores), 1600, 0.999)
    assert low < exact < high
    assert evaluate(agent, game, 200_000).win_rate == pytest.approx(exact, abs=0.004)
    assert Verifier(game).check(agent.argmax()).win.low > high


def test_a_policy_in_the_wrong_env_says_what_to_do():
    with pytest.raises(PacmanError, match="wrap the env in RelativeState"):
        RandomAgent().predict(gym.make("PacmanHITL-small").reset()[0])
