"""Turn recorded games into a policy, play it in the env, and verify it.

Usage: python strategy_as_policy.py [RECORDING...]
"""

import sys

import gymnasium as gym

from gym_pacman_hitl import RelativeState
from gym_pacman_hitl.agents import PooledAgent, SafeAgent, Strategy
from gym_pacman_hitl.experiments import simulate_study
from gym_pacman_hitl.verification import Verifier

strategy = Strategy.from_recordings(sys.argv[1:] or simulate_study("regular", observations=2000))
print(repr(strategy))

agent = SafeAgent(strategy).seed(0)
env = RelativeState(gym.make("PacmanHITL-small"))
observation, info = env.reset(seed=0)
score, done = 0.0, False
while not done:
    action, _ = agent.predict(observation)
    observation, reward, terminated, truncated, info = env.step(action)
    score, done = score + reward, terminated or truncated
print("One game scored", score)

for policy in (agent, PooledAgent(strategy)):
    print(f"{policy.name}: {Verifier(env).check(policy)}")
