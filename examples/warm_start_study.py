"""How many episodes, and deaths, does a player's strategy save Q-learning?

Usage: python warm_start_study.py [SEEDS] [RECORDING...]
"""

import sys

from gym_pacman_hitl import Game
from gym_pacman_hitl.agents import Strategy
from gym_pacman_hitl.experiments import simulate_study, warm_start_study

seeds = int(sys.argv[1]) if sys.argv[1:] else 20
strategy = Strategy.from_recordings(sys.argv[2:] or simulate_study("regular", observations=4000))
print(warm_start_study(strategy, Game("small"), "q", target=0.9, seeds=seeds))
