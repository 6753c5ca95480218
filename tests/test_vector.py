import functools

import gymnasium as gym
import numba
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

from gym_pacman_hitl import GridPlanes, PacmanError, RelativeState
from gym_pacman_hitl.envs.sb3 import PacmanVecEnv
from gym_pacman_hitl.verification import Shielded

CASES = {
    "bare": ({}, []),
    "relative": ({"view": "relative"}, [RelativeState]),
    "planes": ({"view": "planes"}, [GridPlanes]),
    "shielded": ({"shield": True}, [Shielded]),
    "impatient": (
        {"shield": {"patience": 2, "relaxation": 0.3}, "view": "relative"},
        [functools.partial(Shielded, patience=2, relaxation=0.3), RelativeState],
    ),
}


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize(("options", "wrappers"), CASES.values(), ids=CASES)
def test_the_native_vector_env_gives_what_the_sync_one_gives(options, wrappers, mode):
    common = {"id": "PacmanHITL-small", "num_envs": 5, "max_episode_steps": 14}
    native = gym.make_vec(**common, autoreset_mode=mode, **options)
    sync = gym.make_vec(
        **common,
        vectorization_mode="sync",
        vector_kwargs={"autoreset_mode": mode},
        wrappers=wrappers,
    )
    assert type(native).__name__ == "PacmanVectorEnv"
    assert data_equivalence(native.reset(seed=7), sync.reset(seed=7), exact=True)
    for actions in np.random.default_rng(0).integers(5, size=(60, 5)):
        assert data_equivalence(native.step(actions), sync.step(actions), exact=True)


def test_results_do_not_depend_on_the_number_of_threads(monkeypatch):
    def play(threads):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        envs = gym.make_vec("PacmanHITL-small", num_envs=30_000)
        envs.reset()
        envs.unwrapped._streams[:] = np.arange(30_000)
        return [envs.step(a) for a in np.random.default_rng(0).integers(5, size=(8, 30_000))]

    assert data_equivalence(play(1), play(3), exact=True)


@pytest.mark.parametrize("actions", [[0, 5], [0, -1], [0], [0.0, 1.0]])
def test_bad_actions_are_refused(actions):
    envs = gym.make_vec("PacmanHITL-small", num_envs=2)
    envs.reset()
    with pytest.raises(PacmanError, match="2 whole numbers"):
        envs.step(actions)


def test_the_sb3_env_gives_what_a_monitored_dummy_one_gives():
    native = PacmanVecEnv(4, max_episode_steps=12)
    dummy = make_vec_env("PacmanHITL-small", 4, env_kwargs={"max_episode_steps": 12})
    native.seed(3), dummy.seed(3)
    assert (native.reset() == dummy.reset()).all()
    for actions in np.random.default_rng(0).integers(5, size=(60, 4)):
        (*own, infos), (*theirs, expected) = native.step(actions), dummy.step(actions)
        assert data_equivalence(own, theirs, exact=True)
        for info, other, done in zip(infos, expected, own[2], strict=True):
            if done:
                assert info["episode"] == {key: other["episode"][key] for key in "rl"}
                assert info["TimeLimit.truncated"] == other["TimeLimit.truncated"]
                assert (info["terminal_observation"] == other["terminal_observation"]).all()


def test_a_shielded_env_trains_in_spawned_processes_and_never_dies():
    envs = make_vec_env(
        "gym_pacman_hitl:PacmanHITL-small",
        2,
        wrapper_class=Shielded,
        vec_env_cls=SubprocVecEnv,
        vec_env_kwargs={"start_method": "spawn"},
    )
    model = MaskablePPO("MlpPolicy", envs, n_steps=256, n_epochs=1, seed=0).learn(1024)
    envs.close()
    assert model.ep_success_buffer and all(model.ep_success_buffer)
