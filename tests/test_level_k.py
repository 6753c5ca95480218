import dataclasses
import json
import shutil

import gymnasium as gym
import numpy as np
import pettingzoo.test
import pytest
from support import REFERENCE, TINY, generated_game, wander

from gym_pacman_hitl import Game, PacmanError
from gym_pacman_hitl.agents import (
    AdaptivePlayer,
    ApproximateQ,
    GhostLearner,
    LevelObserver,
    RandomAgent,
    record_games,
)
from gym_pacman_hitl.agents.ghost_learner import PAPER_SETTINGS
from gym_pacman_hitl.envs import multi_agent
from gym_pacman_hitl.envs.setting import Setting
from gym_pacman_hitl.experiments import evaluate, sarabu
from gym_pacman_hitl.experiments.ladder import Ladder
from gym_pacman_hitl.game.ghosts import BUILT_IN_GHOSTS
from gym_pacman_hitl.game.trained_ghosts import TrainedGhosts
from gym_pacman_hitl.recordings import save_recordings
from gym_pacman_hitl.verification import Shield, Verifier

MEDIUM = Game("medium", rewards="level-k")


@pytest.fixture(scope="module")
def pacman():
    return ApproximateQ(MEDIUM).learn(500)


@pytest.fixture(scope="module")
def hunters(pacman):
    return GhostLearner(MEDIUM, pacman).learn(400).ghosts


def test_our_ghosts_beat_the_papers_which_beat_random_ones(pacman, hunters):
    papers = GhostLearner(MEDIUM, pacman, **PAPER_SETTINGS).learn(400).ghosts
    random, paper, ours = (
        evaluate(pacman, MEDIUM.against(ghosts), 300).death_rate
        for ghosts in ("random", papers, hunters)
    )
    assert random + 0.15 < paper < ours - 0.15 and ours > 0.9


def test_look_ahead_alone_finds_kills(pacman, hunters):
    aimless = dataclasses.replace(hunters, weights=(0.0,) * len(hunters.weights))
    blind = dataclasses.replace(aimless, look_ahead=0)
    rates = [evaluate(pacman, MEDIUM.against(own), 200).death_rate for own in (blind, aimless)]
    assert rates[0] + 0.3 < rates[1]


def test_deep_ghosts_learn(pacman):
    ghosts = GhostLearner(MEDIUM, pacman, deep=True, look_ahead=0).learn(300).ghosts
    assert ghosts.hidden and evaluate(pacman, MEDIUM.against(ghosts), 200).death_rate > 0.6


@pytest.mark.parametrize("seed", range(6))
def test_trained_ghosts_keep_the_rules_and_depend_on_the_state_alone(seed, hunters):
    game = generated_game(seed, (4, 4), food=8).against(hunters)
    states = np.array([state.row for state in wander(game, seed)])
    odds = hunters.move_probabilities(game, states)
    assert ((odds > 0) == game.legal_ghost_moves(states)).all() and np.allclose(odds.sum(axis=2), 1)
    assert (
        odds == np.concatenate([hunters.move_probabilities(game, s[None]) for s in states])
    ).all()


def test_a_file_of_ghosts_works_wherever_ghosts_do(hunters, run):
    hunters.save("hunters.json")
    env = gym.make("PacmanHITL", layout="tiny.lay", ghosts="hunters.json")
    assert env.unwrapped.game.ghosts == hunters
    assert Shield(env.unwrapped.game).settings()["ghosts"] == "directional"
    low, high = run("verify random --layout tiny.lay --ghosts hunters.json --horizon 6")["death"]
    sampled = Verifier(env).check(RandomAgent(), 6, method="statistical", confidence=0.999).death
    assert sampled.low < low <= high < sampled.high


def test_ghosts_of_format_version_1_open_and_bad_ones_are_refused(tmp_path):
    path = REFERENCE / "version-1" / "ladder" / "level-2.json"
    assert Ladder.load(path.parent).top == 3 and TrainedGhosts.load(path).name == "level-2"
    stored = json.loads(path.read_text())
    stored["ghosts"]["weights"].pop()
    (tmp_path / "bad.json").write_text(json.dumps(stored))
    with pytest.raises(PacmanError, match=r"bad\.json.*do not match"):
        Game("small", tmp_path / "bad.json")


def test_the_observers_posterior_is_bayes_rule():
    game = Game("small")
    observer = LevelObserver({0: BUILT_IN_GHOSTS["random"], 2: BUILT_IN_GHOSTS["directional"]})
    observer.update(game, game.initial_state(), 4, [3])
    assert observer.posterior[2] == pytest.approx(0.9 / 1.4, abs=1e-3)


def test_the_observer_names_either_sides_level(pacman, hunters):
    ghosts, pacmen = {0: BUILT_IN_GHOSTS["random"], 2: hunters}, {0: RandomAgent(), 1: pacman}
    for own, other in ((0, 0), (0, 2), (1, 0), (1, 2)):
        setting = Setting(MEDIUM.against(ghosts[other]), round_limit=30)
        named = []
        for game in record_games(pacmen[own], setting, 20, seed=0):
            watchers = LevelObserver(pacmen), LevelObserver(ghosts)
            for watcher in watchers:
                watcher.read([game])
            named.append([watcher.level for watcher in watchers] == [own, other])
        assert sum(named) >= 18


def test_the_adaptive_player_answers_the_posterior(pacman, hunters):
    observer = LevelObserver({0: BUILT_IN_GHOSTS["random"], 2: hunters})
    payoffs = {0: {0: 0, 2: 1}, 1: {0: 1.1, 2: 0}}
    player = AdaptivePlayer({0: RandomAgent(), 1: pacman}, observer, payoffs, seed=0)
    assert (player.play(MEDIUM, np.zeros(40, int)) == 1).mean() > 0.6
    env = gym.make("PacmanHITL-medium", ghosts=hunters).unwrapped
    env.reset(seed=0)
    assert player.level == 1
    for _ in range(10):
        state, action = env.state, player.act(env.game, env.state)
        env.step(action)
        observer.update(env.game, state, action, env.last_ghost_actions)
    assert player.level == 0


def test_a_ladder_resumes_to_the_same_result_and_reads_recordings(run, folder):
    line = "level-k --layout tiny.lay --effort 0.2 --games 30 --hierarchy --levels"
    whole = run(f"{line} 4 --out whole")
    assert {k: "".join(row) for k, row in whole["pacman_win_rate"].items()} == dict.fromkeys(
        "013", "024"
    )
    assert all(own["win"] <= own["best"] + 1e-9 for own in whole["best_responses"])
    shutil.copytree("whole", "ladder", ignore=shutil.ignore_patterns("level-[34].*"))
    assert run(f"{line} 4")["pacman_win_rate"] == whole["pacman_win_rate"]
    assert (folder / "ladder/level-4.json").read_text() == (
        folder / "whole/level-4.json"
    ).read_text()

    ladder = Ladder.load("ladder")
    assert ladder.opponents(3) == pytest.approx({0: 1 / 2.125, 2: 1.125 / 2.125})
    save_recordings(record_games(RandomAgent(), MEDIUM, 3, seed=0), "random.jsonl")
    assert run("observe random.jsonl")["players"]["random (simulated)"]["level"] == 0
    with pytest.raises(PacmanError, match="other settings"):
        Ladder(MEDIUM, "ladder")


def test_a_deep_ladder(tmp_path):
    ladder = Ladder(Game(TINY), tmp_path, deep="both", effort=0.01).climb(3)
    assert ladder.pacman[3].kind == "dqn" and ladder.ghosts[2].hidden


def test_the_papers_experiment(tmp_path):
    result = sarabu.replicate(seeds=2, games=40, effort=0.1)
    rates = {(row.agent, row.layout): row.win_rate for row in result.rows}
    assert set(sarabu.PUBLISHED) < set(rates)
    assert rates[sarabu.TABULAR, "medium"] < 0.05 < 0.7 < rates[sarabu.LEVEL_1, "medium"]
    assert result.save(tmp_path).read_text().count("<img") == 4


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("layout", ["small", "medium"])
def test_pettingzoos_own_tests(layout):
    pettingzoo.test.api_test(multi_agent.env(layout=layout), 500)
    pettingzoo.test.seed_test(lambda: multi_agent.env(layout=layout))
    pettingzoo.test.parallel_api_test(multi_agent.parallel_env(layout=layout), 500)
    pettingzoo.test.parallel_seed_test(lambda: multi_agent.parallel_env(layout=layout))


def test_the_pettingzoo_env_plays_by_the_same_rules(pacman):
    env = multi_agent.env(layout="medium", rewards="level-k")
    for game in record_games(pacman, MEDIUM.against("directional"), 5, seed=0):
        env.reset()
        for action, moves, state, reward in zip(
            game.actions, game.ghost_actions, game.states[1:], game.round_rewards, strict=True
        ):
            for move in (action, *moves):
                env.step(move)
            assert env.game_state == state
            assert list(env.rewards.values()) == [reward, -2 - reward, -2 - reward]
        assert all(env.terminations.values())
