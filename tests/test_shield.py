import gymnasium as gym
import numpy as np
import pytest
from support import generated_game, reference_game, wander

from gym_pacman_hitl import Game, RelativeState, State
from gym_pacman_hitl.agents import RandomAgent, SafeAgent
from gym_pacman_hitl.experiments import evaluate
from gym_pacman_hitl.game.state import OUTCOME, PLAYING
from gym_pacman_hitl.results import share_interval
from gym_pacman_hitl.verification import Shield, Shielded, ShieldedPolicy, Verifier


def textbook_risks(game, state, horizon, known):
    """Expectimin over `transitions`, with no reduction at all."""
    if (state, horizon) not in known:

        def after(following):
            if following.outcome is not None or horizon == 1:
                return following.outcome == "loss"
            return min(textbook_risks(game, following, horizon - 1, known))

        known[state, horizon] = [
            sum(chance * after(following) for chance, following, _ in game.transitions(state, move))
            for move in range(5)
        ]
    return known[state, horizon]


@pytest.mark.parametrize("seed", range(12))
def test_both_engines_give_the_textbook_risks_on_generated_mazes(seed):
    game, known = generated_game(seed, food=0), {}
    search, storm = Shield(game, 5), Shield(game, 5, "storm")
    for state in list(wander(game, seed, 60))[::4]:
        expected = textbook_risks(game, state, 5, known)
        assert search.risks(state) == pytest.approx(expected, abs=1e-12)
        assert storm.risks(state) == pytest.approx(expected, abs=1e-12)


def test_a_pincer_that_each_ghost_alone_does_not_show():
    def least_risk(ghosts):
        maze = "%%%%%%%%%\n%G     G%\n% %%%%% %\n%       %\n%%%%P%%%%\n%%%%%%%%%"
        game = Game(maze, num_ghosts=len(ghosts))
        places, headings = zip(*ghosts, strict=True)
        state = State.of(game.layout, pacman=(1, 4), ghosts=places, ghost_headings=headings)
        return min(Shield(game).risks(state))

    left, right = ((1, 1), 1), ((1, 7), 3)
    assert least_risk([left]) == least_risk([right]) == 0
    assert least_risk([left, right]) == 0.375


def test_bounds_contain_the_risks_and_do_not_depend_on_the_cache():
    game = reference_game("two-ghosts")
    exact, warm = Shield(game), Shield(game, budget=12)
    forgetful = Shield(game, budget=12, cache_bytes=0)
    states = [state for seed in range(10) for state in wander(game, seed, 15)]
    bounds = np.array([warm.risk_bounds(state) for state in states])
    risks = np.array([exact.risks(state) for state in states])
    assert (bounds[:, 0] < bounds[:, 1]).any()
    assert (bounds[:, 0] <= risks + 1e-12).all() and (risks <= bounds[:, 1] + 1e-12).all()
    for shield in (warm, forgetful):
        assert (
            np.array([shield.risk_bounds(state) for state in states[::-1]]) == bounds[::-1]
        ).all()
    assert forgetful.cache_size < 1000


def test_the_last_food_has_no_risk():
    game = Game("%P.G%\n")
    assert Shield(game).risks(game.initial_state()) == (1, 0, 1, 1, 1)


def test_the_mask_is_never_empty_wherever_the_actors_can_be():
    game = Game(reference_game("two-ghosts").layout.without_food(), "directional")
    states = Verifier(game, 5_000_000).model().states
    live = states[states[:, OUTCOME] == PLAYING]
    risks = Shield(game).bounds(live)[:, 1]
    for options in ({}, {"delta": 0.5}, {"threshold": 0.1}):
        allowed = Shield(game, **options).allowed(live, risks)
        assert allowed.any(axis=1).all() and not (allowed & ~game.legal_actions(live)).any()


@pytest.mark.parametrize(
    "wrap", [lambda env: Shielded(RelativeState(env)), lambda env: RelativeState(Shielded(env))]
)
def test_sampling_the_wrapped_env_agrees_with_verifying_it(wrap):
    layout = reference_game("two-ghosts").layout
    env = wrap(gym.make("PacmanHITL", layout=layout, ghosts="directional", max_episode_steps=16))
    agent, wins, blocked = RandomAgent().seed(0), 0, 0
    for seed in range(400):
        (observation, info), done = env.reset(seed=seed), False
        while not done:
            action, mask = agent.predict(observation)[0], info["action_mask"]
            observation, _, terminated, truncated, info = env.step(action)
            assert mask[info["taken_action"]] and info["proposed_action"] == action
            assert info["blocked"] == (not mask[action])
            assert info["risks"][info["taken_action"]] <= info["risks"].min() + 1e-12
            done, blocked = terminated or truncated, blocked + info["blocked"]
        wins += info["is_success"]
    low, high = share_interval(wins, 400, 0.999)
    assert blocked and low < Verifier(env).check(agent, 16).win.middle < high


def test_the_shielded_safe_agent_never_dies_on_small(strategy):
    game = Game("small")
    assert Verifier(game).check(ShieldedPolicy(SafeAgent(strategy), Shield(game))).death == (0, 0)


def test_patience_ends_a_stall_and_is_verified_by_sampling():
    maze = "%%%%%%%%%%%\n%.  G     %\n%%%%% %%% %\n%%%%%  P  %\n%%%%%%%%%%%"
    strict, patient = (
        Shielded(gym.make("PacmanHITL", layout=maze), patience=patience) for patience in (None, 20)
    )
    assert evaluate(RandomAgent(), patient, 200).steps < evaluate(RandomAgent(), strict, 200).steps
    assert Verifier(patient).check(RandomAgent(), games=50).method == "statistical"
