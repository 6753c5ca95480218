"""Times other Pac-Man engines, and prints their steps per CPU-second as JSON."""

import json
import random

import ale_py
import gymnasium
import jax
import jumanji
import pacai.core.agentinfo
import pacai.core.board
import pacai.pacman.gamestate
from jumanji.wrappers import AutoResetWrapper
from timing import seconds, stepping


def ale(steps=2000):
    gymnasium.register_envs(ale_py)
    return steps / seconds(stepping(gymnasium.make("ALE/MsPacman-v5"), steps), repeats=2)[0]


def edq_pacai(steps=5000):
    """Its rules alone, which build no observation. A step is one of Pac-Man's turns."""
    board, rng = pacai.core.board.load_path("classic-original"), random.Random(0)
    agents = {
        number: pacai.core.agentinfo.AgentInfo("agent-random") for number in board.agent_indexes()
    }

    def work():
        done = 0
        while done < steps:
            state = pacai.pacman.gamestate.GameState(board=board.copy(), agent_infos=agents)
            state.game_start()
            while not state.game_over:
                done += state.agent_index == 0
                state.process_turn_full(rng.choice(state.get_legal_actions()), rng)

    return steps / seconds(work, repeats=2)[0]


def jumanji_pacman(games, steps):
    env = AutoResetWrapper(jumanji.make("PacMan-v1"))
    step = jax.jit(jax.vmap(env.step))
    start, _ = jax.vmap(env.reset)(jax.random.split(jax.random.PRNGKey(0), games))
    actions = list(jax.random.randint(jax.random.PRNGKey(1), (steps, games), 0, 5))

    def work():
        state = start
        for action in actions:
            state, last = step(state, action)
        jax.block_until_ready(last)

    return games * steps / seconds(work, repeats=2)[0]


rates = {
    "ALE Ms. Pac-Man": ale(),
    "edq-pacai": edq_pacai(),
    "Jumanji": jumanji_pacman(1, 1000),
    "Jumanji, 1,024 games": jumanji_pacman(1024, 30),
}
print(json.dumps(rates))
