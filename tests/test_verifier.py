import csv
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import stormpy
from stable_baselines3 import PPO
from support import TINY, assert_near, generated_game

from gym_pacman_hitl import Game, PacmanError
from gym_pacman_hitl.agents import Policy, PooledAgent, RandomAgent, SafeAgent
from gym_pacman_hitl.experiments import evaluate
from gym_pacman_hitl.verification import OptimalAgent, Verifier, solving, storm


@pytest.mark.parametrize("seed", range(8))
def test_sampled_figures_agree_with_storms(seed, strategy):
    verifier, agent = Verifier(generated_game(seed)), SafeAgent(strategy)
    exact = verifier.check(agent, 40)
    sampled = verifier.check(agent, 40, method="statistical", games=20_000, confidence=0.9999)
    for name in ("win", "death", "score"):
        low, high = getattr(sampled, name)
        assert low - 1e-9 <= getattr(exact, name).middle <= high + 1e-9


def test_a_long_horizon_gives_the_same_by_either_route(monkeypatch):
    verifier = Verifier(Game("%%%%%%%\n%.    %\n% % % %\n%P  G.%\n%%%%%%%"))
    quick, best = verifier.check(RandomAgent(), 900), verifier.optimum(900)
    monkeypatch.setattr(solving, "_LONG", 1000)
    stepwise = verifier.check(RandomAgent(), 900)
    assert quick != stepwise
    assert_near(quick.win, stepwise.win.middle, 1e-9)
    assert_near(quick.score, stepwise.score.middle, 1e-6)
    assert_near(best.win, verifier.optimum(900).win.middle, 1e-9)


def test_a_solver_that_gives_up_is_never_called_exact(monkeypatch):
    monkeypatch.setattr(storm, "_QUICK_SWEEPS", 2)
    monkeypatch.setattr(storm, "_MOST_SWEEPS", 2)
    assert Verifier(Game("small")).check(RandomAgent(), games=100).method == "statistical"


def test_a_nearly_deterministic_policy_is_verified_exactly(strategy):
    agent, game = PooledAgent(strategy, temperature=0.1), Game("small")
    low, high = evaluate(agent, game, 5000).win_rate_interval
    assert low - 0.01 < Verifier(game).check(agent, 1000, method="exact").win.middle < high + 0.01


def test_a_property_for_which_storm_has_no_bounds():
    verifier = Verifier(Game(TINY))
    win = verifier.check(RandomAgent()).win.middle
    assert_near(verifier.query('LRA=? ["win"]', RandomAgent()), win, 1e-6)


def test_past_the_budget_intervals_cover_at_their_stated_rate():
    exact, verifier = Verifier(Game("small")).check(RandomAgent(), 16), Verifier(Game("small"), 50)
    results = [verifier.check(RandomAgent(), 16, games=300, seed=seed) for seed in range(200)]
    assert {result.method for result in results} == {"statistical"}
    for name in ("death", "score"):
        intervals, value = (
            np.array([getattr(r, name) for r in results]),
            getattr(exact, name).middle,
        )
        assert 0.91 <= ((intervals[:, 0] <= value) & (value <= intervals[:, 1])).mean() < 1


def test_playing_for_ever_has_no_score_and_cut_off_games_widen_the_interval():
    env = gym.make("PacmanHITL", layout="%P %.%\n", max_episode_steps=5)
    exact = Verifier(env).check(RandomAgent())
    assert (exact.win, exact.death, exact.score) == ((0, 0), (0, 0), None)
    sampled = Verifier(env).check(RandomAgent(), method="statistical", games=100)
    assert (sampled.win, sampled.score, sampled.cut_off) == ((0, 1), None, 100)


def test_thinned_trees_average_to_the_exact_one():
    verifier = Verifier(Game("small"))
    exact = verifier.tree(RandomAgent(), 10)[-1]
    rows = [verifier.tree(RandomAgent(), 10, budget=60, seed=seed)[-1] for seed in range(25)]
    assert exact.exact and not any(row.exact for row in rows)
    for name in ("total_states", "death_states", "death"):
        values = np.array([getattr(row, name) for row in rows])
        assert abs(values.mean() - getattr(exact, name)) < 4 * values.std() / 5
        ends = np.array([row.intervals[name] for row in rows])
        assert (
            (ends[:, 0] <= getattr(exact, name)) & (getattr(exact, name) <= ends[:, 1])
        ).sum() > 20


@pytest.mark.parametrize("seed", range(6))
def test_the_optimal_agent_reaches_the_optimum(seed):
    verifier = Verifier(generated_game(seed, (2, 3)))
    reached = verifier.check(OptimalAgent(verifier.game)).win
    assert_near(reached, verifier.optimum().win.middle, 1e-6)


def test_a_users_policy_is_asked_once_about_each_observation():
    class Wanderer(Policy):
        asked = []  # noqa: RUF012

        def action_probabilities(self, observations, masks):
            self.asked += [row.tobytes() for row in observations]
            masks[:, 4] = False
            return masks / masks.sum(axis=1, keepdims=True)

    verifier = Verifier(Game(TINY))
    assert_near(verifier.check(Wanderer()).win, verifier.check(RandomAgent()).win.middle, 1e-9)
    # Only the start is asked again, to see whether the policy has memory.
    again = [seen for seen in Wanderer.asked if seen != Wanderer.asked[0]]
    assert len(again) == len(set(again)) > 100


def test_an_sb3_model_is_verified_as_it_plays():
    env = gym.make("PacmanHITL", layout=TINY, max_episode_steps=20)
    model = PPO("MlpPolicy", env, n_steps=64, seed=0)
    scores = []
    for seed in range(60):
        observation, done = env.reset(seed=seed)[0], False
        while not done:
            observation, _, *ends, _ = env.step(model.predict(observation, deterministic=True)[0])
            done = any(ends)
        scores.append(env.unwrapped.score)
    exact = Verifier(env).check(model, 20)
    assert exact.method == "exact"
    assert abs(exact.score.middle - np.mean(scores)) <= 4 * np.std(scores) / 60**0.5 + 1e-6


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (lambda observations, masks: masks * 0.9, "not a distribution"),
        (lambda observations, masks: masks * np.nan, "not a distribution"),
        (lambda observations, masks: [0.5, 0.5], "shape"),
        (lambda o, masks: np.random.default_rng().dirichlet([1] * 5, len(masks)), "has memory"),
        (RandomAgent, "pass an instance"),
    ],
)
def test_a_bad_policy_is_refused(policy, message):
    with pytest.raises(PacmanError, match=message):
        Verifier(Game(TINY)).check(policy)


def test_a_wrapper_that_cannot_be_modelled_is_refused_by_name():
    env = gym.wrappers.StickyAction(gym.make("PacmanHITL-small"), 0.25)
    for measure in (Verifier, lambda env: evaluate(RandomAgent(), env)):
        with pytest.raises(PacmanError, match="StickyAction"):
            measure(env)


def test_why_it_dies():
    verifier = Verifier(Game("small"))
    paths = verifier.death_paths(RandomAgent())
    # East, and East again, into a ghost that came West: 1/2 * 1/2 * 1/2 * 1/2.
    assert (paths[0].probability, paths[0].recording.actions.tolist()) == (1 / 16, [1, 1])
    assert all(path.proved and path.recording.outcome == "loss" for path in paths)
    cells = verifier.death_map(RandomAgent(), 16).cells
    total = sum(cell.probability for cell in cells)
    assert_near(verifier.check(RandomAgent(), 16).death, total, 1e-9)


@pytest.mark.parametrize("suffix", ["drn", "umb"])
@pytest.mark.parametrize("policy", [RandomAgent(), None])
def test_storm_reads_an_export_and_gives_the_same_answer(suffix, policy, tmp_path):
    verifier, path = Verifier(Game(TINY)), tmp_path / f"tiny.{suffix}"
    formula = f'{"P" if policy else "Pmax"}=? [!"half_eaten" U<=3 "death"]'
    rows = list(csv.DictReader(verifier.export(path, policy).read_text().splitlines()))
    model = getattr(stormpy, f"build_model_from_{suffix}")(path)
    answer = stormpy.model_checking(model, stormpy.parse_property(formula))[0]
    assert_near(verifier.query(formula, policy), float(answer.value), 1e-9)
    assert answer.value > 0
    assert (rows[0]["row"], rows[0]["column"], len(rows)) == ("3", "1", model.nr_states)


def test_a_bad_property_is_one_line():
    with pytest.raises(PacmanError, match="Storm cannot check"):
        Verifier(Game(TINY)).query('P=? [F "lunch"]', RandomAgent())


def test_without_stormpy_the_rest_works_and_verification_says_what_to_install():
    script = """
import sys
sys.modules["stormpy"] = None
from gym_pacman_hitl.cli import main
sys.exit(main("evaluate random --shield --games 5".split()) or 6 + main(["verify", "random"]))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 7 and "100.0%" in result.stdout
    assert "pip install stormpy" in result.stderr
