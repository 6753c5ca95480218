import copy
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence
from stable_baselines3.common import env_checker as sb3

from gym_pacman_hitl import GridPlanes, PacmanError, RecordGames, RelativeState
from gym_pacman_hitl.layouts import BUNDLED
from gym_pacman_hitl.verification import Shielded

IDS = ["PacmanHITL", *(f"PacmanHITL-{name}" for name in BUNDLED)]
WRAPPERS = {
    "bare": lambda env: env,
    "relative": RelativeState,
    "planes": GridPlanes,
    "shielded": Shielded,
    "recorded": lambda env: RecordGames(env, "recorded"),
    "shield inside": lambda env: RelativeState(Shielded(env, delta=0.5)),
    "shield outside": lambda env: RecordGames(Shielded(RelativeState(env)), "recorded"),
}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")


@pytest.mark.parametrize("name", IDS)
def test_every_id_passes_both_checkers_without_a_warning(name):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(name).unwrapped, skip_render_check=name != "PacmanHITL")
        sb3.check_env(gym.make(name))


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_every_wrapper_passes_both_checkers(wrap):
    check_env(wrap(gym.make("PacmanHITL-medium")))
    sb3.check_env(wrap(gym.make("PacmanHITL-medium")))


def play(env, rounds=25):
    steps = []
    for action in np.random.default_rng(0).integers(5, size=rounds):
        steps.append(env.step(action))
        if steps[-1][2]:
            steps.append(env.reset())
    return steps


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_copies_made_mid_game_and_envs_made_from_json_go_on_identically(wrap):
    env = wrap(gym.make("PacmanHITL-small", render_mode="rgb_array", ghosts="directional"))
    remade = gym.make(EnvSpec.from_json(env.spec.to_json()))
    for each in (env, remade):
        each.reset(seed=2**63 + 5)
        each.step(0)
    assert env.render().shape[2] == 3
    others = [copy.deepcopy(env), pickle.loads(pickle.dumps(env)), remade]
    expected = play(env)
    assert all(data_equivalence(play(other), expected, exact=True) for other in others)


def test_a_death_costs_one_and_the_round_limit_truncates():
    env = gym.make("PacmanHITL", layout="%P G%.%\n")
    env.reset(seed=0)
    _, reward, terminated, _, info = env.step(1)
    assert (reward, terminated, info["cost"]) == (-501, True, 1)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)
    env = gym.make("PacmanHITL-small", num_ghosts=0)
    env.reset()
    assert [env.step(4)[3] for _ in range(1000)] == [False] * 999 + [True]


def test_a_missing_relative_exit_is_a_stop():
    env = RelativeState(gym.make("PacmanHITL-small"))
    assert env.reset(seed=0)[1]["action_mask"].tolist() == [1, 0, 0, 1, 1]
    env.step(1)
    assert env.unwrapped.state.pacman == (4, 1)


def test_ansi_rendering():
    env = gym.make("PacmanHITL", layout="%oP.G%\n", render_mode="ansi")
    env.reset(seed=0)
    env.step(3)
    assert env.render() == "%P g %\nScore: -1\n"


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
@pytest.mark.parametrize("action", [5, -1, "North", None, 1.5])
def test_a_bad_action_is_refused(wrap, action):
    env = wrap(gym.make("PacmanHITL-small"))
    env.reset()
    with pytest.raises(PacmanError, match="from 0 to 4"):
        env.step(action)
