"""Test runs, comparisons, studies and their reports."""

from gym_pacman_hitl.experiments.comparison import Comparison, compare
from gym_pacman_hitl.experiments.evaluation import Evaluation, evaluate
from gym_pacman_hitl.experiments.lookup import load_agent

__all__ = ["Comparison", "Evaluation", "compare", "evaluate", "load_agent"]
