"""The policies that play the other seats of a PettingZoo or OpenSpiel game."""

from __future__ import annotations

import inspect
import random
import reprlib
from array import array
from dataclasses import dataclass
from typing import Any, Callable, Mapping, Sequence, Union

from ..interface import GameError, Reset
from .text import to_text


@dataclass
class Turn:
    """What an opponent's policy is given. The policy returns one of `legal`."""

    observation: Any
    """In PettingZoo, this player's observation. In OpenSpiel, the whole `pyspiel.State`."""
    legal: Sequence[Any]
    """The legal actions, as the library takes them."""
    player: Any
    """The library's name or number for this player."""
    rng: random.Random
    """The source of this episode's random choices."""
    reset: Reset
    """`reset.task` seeds hidden traits, and `reset.shared` lasts through the meta-episode."""


Policy = Callable[[Turn], Any]
Opponents = Union[Sequence[str], Mapping[str, Union[Policy, str]]]
"""The names of built-in policies, or a mapping from names to policies, built-in ones by name."""

BUILT_IN = {
    "random": "Moves uniformly at random",
    "habits": "Prefers some actions, which are drawn for each task",
}


class Roster:
    """A game's opponents, by name."""

    def __init__(self, opponents: Opponents | None, held_out: Sequence[str] = ()) -> None:
        if opponents is None:
            opponents = list(BUILT_IN)
        if isinstance(opponents, (list, tuple)) and all(isinstance(it, str) for it in opponents):
            opponents = {name: name for name in opponents}
        if not (isinstance(opponents, Mapping) and opponents):
            raise GameError(
                f"opponents is {reprlib.repr(opponents)}; it must map one or more names to "
                f"policies, or list some of {', '.join(BUILT_IN)}"
            )
        for name, policy in opponents.items():
            if not (policy in BUILT_IN if isinstance(policy, str) else callable(policy)):
                raise GameError(
                    f"the opponent {name!r} is {reprlib.repr(policy)}; it must be a function from "
                    f"a Turn to an action, or one of {', '.join(BUILT_IN)}"
                )
        if isinstance(held_out, str) or not set(held_out) <= set(opponents):
            names = ", ".join(opponents)
            raise GameError(f"held_out is {held_out!r}; it must list some of {names}")
        self._policies = dict(opponents)
        self.descriptions = {name: _describe(policy) for name, policy in opponents.items()}

    def start(self, reset: Reset) -> Opponent:
        """The opponent of this episode, which is the first if `reset` names none."""
        name = reset.opponent_name or next(iter(self._policies))
        return Opponent(name, self._policies[name], reset)


def _describe(policy: Policy | str) -> str:
    if isinstance(policy, str):
        return BUILT_IN[policy]
    return (inspect.getdoc(policy) or "").partition("\n")[0] if inspect.isroutine(policy) else ""


class Opponent:
    """One policy, playing one episode."""

    def __init__(self, name: str, policy: Policy | str, reset: Reset) -> None:
        self._name = name
        self._policy = policy
        self._reset = reset
        self._rng = random.Random(reset.opponent)

    def choose(
        self, observation: Any, player: Any, legal: Sequence[int], values: Sequence[Any] = ()
    ) -> int:
        """Picks one of `legal`. If there are `values`, then `legal` holds indices into them."""
        if isinstance(self._policy, str):
            weights = self._habits(legal) if self._policy == "habits" else [1.0] * len(legal)
            return self._rng.choices(legal, weights)[0]
        actions = [values[index] for index in legal] if values else list(legal)
        answer = self._policy(Turn(observation, list(actions), player, self._rng, self._reset))
        try:
            # Arrays do not compare with ==, so compare their text.
            return legal[list(map(to_text, actions)).index(to_text(answer))]
        except ValueError:
            raise GameError(
                f"the opponent {self._name!r} chose {reprlib.repr(answer)}; it must choose one of "
                f"turn.legal, which is {reprlib.repr(actions)}"
            ) from None

    def _habits(self, legal: Sequence[int]) -> list[float]:
        """The task's weight for each action. They are drawn in order, as far as they are needed."""
        shared, key = self._reset.shared, f"habits of task {self._reset.task}"
        if key not in shared:
            shared[key] = random.Random(self._reset.task), array("d")
        rng, weights = shared[key]
        weights.extend(rng.expovariate(1) for _ in range(len(weights), max(legal) + 1))
        return [weights[action] for action in legal]
