"""Values from an independent implementation of the same rules."""

import json

import pytest
from support import OUTSIDE, REFERENCE, assert_near, json_lines, needs_outside_data, reference_game

from gym_pacman_hitl import Game
from gym_pacman_hitl.agents import RandomAgent, Strategy
from gym_pacman_hitl.agents.human import THESIS_AGENTS
from gym_pacman_hitl.game.relative import FOOD, GHOSTS, WAY, WAYS, describe_relative, exit_distances
from gym_pacman_hitl.game.views import RelativeView
from gym_pacman_hitl.recordings import read_recordings
from gym_pacman_hitl.verification import OptimalAgent, Shield, ShieldedPolicy, Verifier

SOURCES = [REFERENCE, pytest.param(OUTSIDE / "reference", marks=needs_outside_data)]


@pytest.mark.parametrize("source", SOURCES)
def test_relative_states_and_both_engines_risks(source):
    for case in json_lines(source / "states.jsonl"):
        if case["layout"] in ("small", "two-ghosts"):
            game = reference_game(case["layout"], case["ghosts"])
        else:
            game = Game(OUTSIDE / "berkeley-layouts" / f"{case['layout']}.lay", case["ghosts"])
        state = game.initial_state()
        for action, moves in case["rounds"]:
            state, _ = game.step(state, action, moves)
        seen = RelativeView().observe(game, state.row[None])[0]
        assert WAYS[seen[WAY]] == case["way"]
        assert exit_distances(seen, FOOD) == case["food"]
        assert exit_distances(seen, GHOSTS) == case["ghost_distances"]
        for engine in ("search", "storm"):
            risks = Shield(game, case["horizon"], engine).risks(state)
            assert risks == pytest.approx(case["risks"], abs=1e-9)


def test_the_thesiss_ring():
    game = Game("%%%%%\n%P..%\n%.%.%\n%..G%\n%%%%%")
    assert describe_relative(RelativeView().observe(game, game.initial_state().row[None])[0]) == (
        "Way: Corner Food: [('Go', 1), ('Reverse', 1)] Ghosts: [('Go', 4), ('Reverse', 4)]"
    )


def check_agent(game, agent, expected):
    verifier = Verifier(game)
    cases = {
        "unbounded": (agent, None, 1e-6),
        "within_16_rounds": (agent, 16, 1e-9),
        "shielded_within_16_rounds": (ShieldedPolicy(agent, Shield(game)), 16, 1e-9),
    }
    for name in set(expected) - {"tree"}:
        policy, horizon, tolerance = cases[name]
        result = verifier.check(policy, horizon)
        assert result.method == "exact"
        for figure, value in expected[name].items():
            assert_near(getattr(result, figure), value, tolerance)
    if rows := expected.get("tree"):
        for row, values in zip(verifier.tree(agent, len(rows)), rows, strict=True):
            assert row.exact
            assert {name: getattr(row, name) for name in values} == pytest.approx(values, abs=1e-9)


@pytest.mark.parametrize("name", ["small", "two-ghosts"])
def test_random(name):
    expected = json.loads((REFERENCE / f"{name}.json").read_text())["agents"]["random"]
    check_agent(reference_game(name), RandomAgent(), expected)


def test_optimal_verified_as_an_ordinary_policy_always_wins_small():
    game = Game("small")
    assert Verifier(game).check(OptimalAgent(game)).win == (1, 1)


@needs_outside_data
@pytest.mark.parametrize(
    ("name", "kind"), [*(("small", kind) for kind in THESIS_AGENTS), ("two-ghosts", "safe")]
)
def test_the_thesiss_agents(name, kind, keyboard_strategy):
    expected = json.loads((OUTSIDE / "reference" / f"{name}.json").read_text())["agents"][kind]
    check_agent(reference_game(name), THESIS_AGENTS[kind](keyboard_strategy), expected)


@needs_outside_data
def test_berkeleys_recorded_games():
    expected = json.loads((OUTSIDE / "reference" / "recorded-games.json").read_text())
    games = expected["games (outcome, score, rounds)"]
    assert len(games) == 161
    for name, facts in games.items():
        (game,) = read_recordings(OUTSIDE / "recorded-games" / name)
        assert [game.outcome, game.score, game.rounds] == facts
    for name, facts in expected["strategies"].items():
        strategy = Strategy.from_recordings(OUTSIDE / "recorded-games" / name)
        assert strategy.observations == facts["observations"]
        for kind, keys in facts["distinct_keys"].items():
            assert len(THESIS_AGENTS[kind](strategy).counts) == keys
