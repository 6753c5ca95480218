import json

import numpy as np
import pytest
from scipy import optimize
from screen import opened, recorded
from support import OUTSIDE, needs_outside_data

from gym_pacman_hitl import Game, PacmanError
from gym_pacman_hitl.agents import (
    SIMULATED_PLAYERS,
    PooledAgent,
    RandomAgent,
    SafeAgent,
    Strategy,
    record_games,
)
from gym_pacman_hitl.experiments import evaluate
from gym_pacman_hitl.experiments.imitation import likeness
from gym_pacman_hitl.recordings import read_recordings
from gym_pacman_hitl.verification import Verifier

SMALL = Game("small")


def test_pooled_treats_mirror_images_alike(strategy):
    agent = PooledAgent(strategy, temperature=1)
    left = agent.action_probabilities([3, 1, 4, 0, 9, 7, 2, 0, 0])[0]
    right = agent.action_probabilities([4, 1, 0, 4, 9, 7, 0, 2, 0])[0]
    assert left == pytest.approx(right[[0, 2, 1, 3, 4]]) and left[1] > 0 == left[2]


def test_the_fits_gradient_is_the_losss(strategy):
    agent = PooledAgent(strategy)
    parts = (lambda x: agent._loss(x)[0]), (lambda x: agent._loss(x)[1])
    assert optimize.check_grad(*parts, agent.parameters + 0.3) < 1e-2


def test_pooled_recovers_a_player_who_coasts(strategy):
    truth = PooledAgent(strategy, temperature=1)
    truth.parameters[-4] = 0  # half the time, in a corridor
    fitted = PooledAgent(Strategy.from_recordings(record_games(truth, Game("medium"), 300, 0)))
    assert fitted.named_weights["coasts in a corridor"] == pytest.approx(0.5, abs=0.08)
    own, faithful, decisive = (
        evaluate(a, SMALL, 4000).win_rate for a in (truth, fitted.at(1), fitted)
    )
    assert faithful == pytest.approx(own, abs=0.05) and decisive > own + 0.2


def test_without_data_pooled_has_no_idea_of_ghosts_or_food():
    assert PooledAgent(Strategy()).action_probabilities([1, 1, 0, 0, 9, 1, 0, 0, 0])[0, 0] == 0.5


def test_held_out_figures_of_a_known_agent():
    games = record_games(RandomAgent(), Game("%%%%%\n%P..%\n%.%.%\n%..G%\n%%%%%"), 20, seed=0)
    random = likeness(games)[0]
    assert (random.log_likelihood, random.agreement) == pytest.approx((np.log(0.5), 0.5))
    assert random.moves == sum(game.rounds for game in games)


@needs_outside_data
@pytest.mark.parametrize("name", "ab")
def test_pooled_predicts_keyboard_play_best(name, run):
    rows = run(
        "strategy --observations 1600" if name == "a" else "strategy",
        f"{OUTSIDE}/recorded-games/{name}",
    )["held_out"]
    assert max(rows, key=lambda row: row["log_likelihood"])["agent"] == "faithful pooled"


@pytest.mark.parametrize("make", [SafeAgent, lambda strategy: PooledAgent(strategy, 1)])
def test_the_credible_range_covers_the_truth_and_narrows_with_data(make, strategy):
    truth, verifier = make(strategy), Verifier(SMALL)
    value = evaluate(truth, SMALL, 50_000).win_rate

    def spread(games, seed, samples=600):
        agent = make(Strategy.from_recordings(record_games(truth, SMALL, games, seed)))
        return verifier.credible(agent, draws=40, games=samples, seed=seed).win

    ranges = np.array([spread(25, seed) for seed in range(10)])
    assert ((ranges[:, 0] <= value) & (value <= ranges[:, 1])).sum() >= 8
    assert np.ptp(spread(500, 0, samples=4000)) < np.ptp(ranges, axis=1).mean() / 2


@pytest.mark.parametrize("agent", ["mixed", "greedy,argmax", "pooled,shield"])
def test_verify_credible(agent, run):
    result = run(
        f"verify {agent}:regular.json --layout tiny.lay --credible --games 20 --horizon 20"
    )
    assert (
        0 <= result["credible_win"][0] <= result["credible"]["median"] <= result["credible_win"][1]
    )


def test_only_a_strategy_has_a_credible_range():
    with pytest.raises(PacmanError, match="not made from a strategy"):
        Verifier(SMALL).credible(RandomAgent())


def test_drills_raise_the_win_probability_and_are_ordinary_recordings(run):
    Strategy.from_recordings(record_games(SIMULATED_PLAYERS["expert"], Game("ring"), 2, 0)).save(
        "few.json"
    )
    result = run("refine few.json --simulated expert --rounds 2 --strategy more.json")
    first, *_, last = result["checkpoints"]
    assert first["win"][1] + 0.2 < last["win"][0] and last["moves"] <= 96
    drills = read_recordings("recordings")
    assert len(drills) == 16 and all(game.simulated and not game.from_the_start for game in drills)
    assert Strategy.load("more.json") == Strategy.load("few.json") + Strategy.from_recordings(
        drills
    )


def test_refine_in_the_window_loses_nothing_when_it_is_stopped(display, folder):
    line = "refine --player Zoë --layout tiny.lay --turn-based --strategy zoe.json --json"
    with opened(display, line) as screen:
        screen.press("Return", "space")
        recorded(folder / "recordings", lambda games: True)
        screen.press("Escape")
        result = json.loads(screen.finish())
    (drill,) = read_recordings(folder / "recordings")
    assert (drill.player, drill.actions.tolist(), drill.from_the_start) == ("Zoë", [4], False)
    assert Strategy.load("zoe.json").results["tiny"].drills == 1 and result["player"] == "Zoë"
