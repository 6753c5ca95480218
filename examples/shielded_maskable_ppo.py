"""MaskablePPO behind the shield, which keeps it alive while it learns.

Usage: python shielded_maskable_ppo.py [STEPS]
"""

import sys

import gymnasium as gym

from gym_pacman_hitl.agents import MaskablePPOLearner, RandomAgent
from gym_pacman_hitl.verification import Shielded, Verifier

steps = int(sys.argv[1]) if sys.argv[1:] else 300_000
env = gym.make("PacmanHITL-small")
agent = MaskablePPOLearner(Shielded(env), seed=0).learn(steps=steps)
print(f"{agent.history.deaths} deaths in {len(agent.history)} training games")

shielded = Verifier(Shielded(env))
print("With the shield:   ", shielded.check(agent, horizon=50))
print("Without it:        ", Verifier(env).check(agent, horizon=50))
print("Random, shielded:  ", shielded.check(RandomAgent(), horizon=50))
