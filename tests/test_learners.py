import os
import signal
import subprocess
import sys
import threading

import gymnasium as gym
import numpy as np
import pytest
from support import REFERENCE, TINY

from gym_pacman_hitl import Game, GridPlanes, PacmanError, RelativeState
from gym_pacman_hitl.agents import (
    ApproximateQ,
    DQNLearner,
    MaskablePPOLearner,
    PPOLearner,
    QLearning,
)
from gym_pacman_hitl.experiments import evaluate, load_agent
from gym_pacman_hitl.verification import Shielded, Verifier

LEARNERS = [QLearning, ApproximateQ, PPOLearner, MaskablePPOLearner, DQNLearner]


def test_tabular_q_learns_small():
    game = Game("small")
    assert Verifier(game).check(QLearning(game).learn()).win.low > 0.99


def test_tabular_q_finds_the_true_values():
    game = Game("%P..%\n")
    agent = QLearning(game, discount=0.5, exploration=1).learn(3000)
    assert agent._values[0, [1, 4]] == pytest.approx(
        [9 + 509 / 2, -1 + (9 + 509 / 2) / 2], abs=0.01
    )


@pytest.mark.parametrize(("features", "least"), [("paper", 0.8), ("rich", 0.95)])
def test_approximate_q_learns_medium(features, least):
    agent = ApproximateQ(Game("medium"), features=features).learn()
    assert evaluate(agent, Game("medium"), 500).win_rate > least


def test_features_of_your_own(tmp_path):
    def eats(game, state, action):
        return [max(reward for _, _, reward in game.transitions(state, action)) > 0]

    game = Game("%P....%\n")
    ApproximateQ(game, features=eats).learn(20).save(tmp_path / "own.npz")
    assert evaluate(ApproximateQ.load(tmp_path / "own.npz", features=eats), game, 5).steps == 20
    with pytest.raises(PacmanError, match="features of your own"):
        ApproximateQ.load(tmp_path / "own.npz")


def test_ppo_learns():
    game = Game("small")
    assert Verifier(game).check(PPOLearner(game).learn(steps=250_000), 100).win.low > 0.8


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_saved_model_keeps_its_view_and_shield_and_resumes(learner, tmp_path):
    env, path = RelativeState(Shielded(gym.make("PacmanHITL-small"), delta=0.9)), tmp_path / "model"
    agent = learner(env, seed=1).learn(70)
    agent.save(path)
    loaded, game = learner.load(path), Game("small")
    expected = evaluate(agent.as_trained(game), game, 20)
    assert expected.context["shield"]["delta"] == 0.9 and agent.history.deaths == 0
    assert evaluate(load_agent(f"{agent.kind}:{path}", game), game, 20) == expected
    observation, _ = loaded.wrap(gym.make("PacmanHITL-small")).reset()
    assert loaded.predict(observation)[0] in range(5)
    assert len(loaded.learn(5).history) == 75


@pytest.mark.parametrize("name", ["q:q.npz", "approx-q:approx-q.npz", "ppo:ppo.zip"])
def test_models_of_format_version_1_open(name):
    game = Game(TINY)
    agent = load_agent(name.replace(":", f":{REFERENCE}/version-1/"), game)
    assert evaluate(agent, game, 100).win_rate > 0.8


@pytest.mark.parametrize("learner", [QLearning, ApproximateQ, PPOLearner])
def test_a_warm_start_wins_from_the_first_games(learner, strategy):
    cold, warm = (
        learner(Game("small"), warm_start=start, learning_rate=1e-6).learn(150).history.wins
        for start in (None, strategy)
    )
    assert warm > cold + 10


def test_grid_planes_train_on_the_smallest_maze():
    env = GridPlanes(gym.make("PacmanHITL", layout="P.\n"))
    agent = PPOLearner(env, parallel_games=4, rollout_steps=8, batch_size=32).learn(steps=64)
    assert agent.history.wins > 0


def test_the_same_seed_gives_the_same_model_in_another_process(folder, run):
    command = "train ppo --layout tiny.lay --steps 5000 --seed 4 -o"
    run(command, "here.zip")
    subprocess.run([sys.executable, "-m", "gym_pacman_hitl.cli", *command.split(), "there.zip"])
    here, there = (PPOLearner.load(name).model.policy for name in ("here.zip", "there.zip"))
    assert np.array_equal(here.parameters_to_vector(), there.parameters_to_vector())


def test_ctrl_c_saves_and_training_resumes(folder, run, monkeypatch):
    from gym_pacman_hitl.agents.batch import Batch
    from gym_pacman_hitl.cli import main

    play, pressed = Batch.play, threading.Event()

    def interrupted(batch, actions):
        if batch.finished > 100 and not pressed.is_set():
            pressed.set()
            os.kill(os.getpid(), signal.SIGINT)
        return play(batch, actions)

    monkeypatch.setattr(Batch, "play", interrupted)
    assert main("train q --layout tiny.lay --set discount=0.8 -o q.npz --json".split()) == 130  # noqa: SIM905
    before = len(QLearning.load("q.npz").history)
    result = run("train q -o q.npz --resume --episodes 10")
    assert 100 < before < 10_000 and (result["episodes"], result["layout"]) == (before + 10, "tiny")
    assert QLearning.load("q.npz").settings.discount == 0.8
