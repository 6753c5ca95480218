"""Plain Stable-Baselines3 PPO on the native vector env, verified exactly.

Usage: python ppo.py [STEPS]
"""

import sys

import gymnasium as gym
from stable_baselines3 import PPO

from gym_pacman_hitl.envs.sb3 import PacmanVecEnv
from gym_pacman_hitl.verification import Verifier

steps = int(sys.argv[1]) if sys.argv[1:] else 500_000
envs = PacmanVecEnv(64, layout="small", reward_scale=0.01)
model = PPO("MlpPolicy", envs, 3e-3, n_steps=64, batch_size=1024, n_epochs=4, gamma=0.95, seed=0)
model.learn(steps)
print(Verifier(gym.make("PacmanHITL-small")).check(model, horizon=100))
