"""Test runs, comparisons, studies and their reports."""

from gym_pacman_hitl.experiments.comparison import Comparison, compare
from gym_pacman_hitl.experiments.demo import simulate_study
from gym_pacman_hitl.experiments.evaluation import Evaluation, evaluate
from gym_pacman_hitl.experiments.ladder import Ladder
from gym_pacman_hitl.experiments.lookup import load_agent
from gym_pacman_hitl.experiments.warm_starts import warm_start_study

__all__ = [
    "Comparison",
    "Evaluation",
    "Ladder",
    "compare",
    "evaluate",
    "load_agent",
    "simulate_study",
    "warm_start_study",
]
