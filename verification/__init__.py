"""Shields, and exact or statistical verification of any policy."""

from gym_pacman_hitl.agents.shielded import ShieldedPolicy
from gym_pacman_hitl.envs.shielded import Shielded
from gym_pacman_hitl.verification.optimal import OptimalAgent
from gym_pacman_hitl.verification.shield import Shield
from gym_pacman_hitl.verification.verifier import Verification, Verifier

__all__ = ["OptimalAgent", "Shield", "Shielded", "ShieldedPolicy", "Verification", "Verifier"]
