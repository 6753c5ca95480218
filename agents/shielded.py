"""A policy behind a shield."""

from typing import Any

import numpy as np

from gym_pacman_hitl.agents.foreign import as_policy
from gym_pacman_hitl.agents.policy import Decision, Policy, StateAgent, check_same_maze, restricted
from gym_pacman_hitl.envs.setting import Setting
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.search import HIGH
from gym_pacman_hitl.game.shield import OnlineShield
from gym_pacman_hitl.game.state import Bools, Ints, Rows


class ShieldedPolicy(StateAgent):
    """The policy restricted to what the shield allows, or uniform there if nothing is left.

    With `replace`, a blocked action becomes the safest one instead, as in the `Shielded` wrapper.
    A policy that `uses_masks` is given the shield's mask, and so is never blocked.
    """

    def __init__(self, policy: Any, shield: OnlineShield, replace: bool = False) -> None:
        super().__init__(shield.game)
        self.policy, self.shield, self.replace = as_policy(policy), shield, replace
        self.selection, self.uses_heading = self.policy.selection, self.policy.uses_heading
        self.has_memory = shield.patience is not None or self.policy.has_memory

    @property
    def name(self) -> str:
        return f"shielded {self.policy.name}"

    def argmax(self) -> Policy:
        return ShieldedPolicy(self.policy.argmax(), self.shield, self.replace)

    def decide(
        self, game: Game, states: Rows, allowed: Bools | None = None, hunger: Ints | None = None
    ) -> Decision:
        check_same_maze("this shield", self.game, game)
        risks = self.shield.bounds(states)[:, HIGH]
        safe = self.shield.allowed(states, risks, hunger)
        odds, guesses, _ = self.policy.decide(game, states, hunger=hunger)
        blocked = (odds * ~safe).sum(axis=1)
        if self.policy.uses_masks:
            odds = self.policy.decide(game, states, safe, hunger).odds
        if not self.replace:
            return Decision(restricted(odds, safe), guesses, blocked)
        kept, likeliest_blocked = odds * safe, (odds * ~safe).argmax(axis=1)
        safest = self.shield.corrected(states, likeliest_blocked, risks, safe)
        kept[np.arange(len(states)), safest] += (odds * ~safe).sum(axis=1)
        return Decision(kept, guesses, blocked)


def as_played(policy: Any, setting: Setting) -> Policy:
    """What a policy amounts to in a wrapped env."""
    own = as_policy(policy, setting.view)
    return own if setting.shield is None else ShieldedPolicy(own, setting.shield, replace=True)


def describe_policy(policy: Policy) -> dict[str, Any]:
    """What every result says of the policy that it measured."""
    shield = policy.shield.settings() if isinstance(policy, ShieldedPolicy) else None
    return {"agent": policy.name, "selection": policy.selection, "shield": shield}
