"""Asks for an episode's moves, within the protocol's limits on steps and on legal actions."""

from __future__ import annotations

import math
from typing import Generator, Optional, Sequence

from ..interface import GameError, State

MAX_STEPS = 1000
MAX_LEGAL = 1000

Choice = Generator[State, str, Optional[int]]
"""Returns the index of the chosen action, or `None` if the episode has no steps left."""


def check_max_steps(max_steps: int) -> None:
    if not (isinstance(max_steps, int) and 1 <= max_steps <= MAX_STEPS):
        raise GameError(f"max_steps is {max_steps!r}; it must be an int from 1 to {MAX_STEPS}")


class Prompter:
    """Counts the steps of one episode, in which the agent may move `max_steps` times."""

    def __init__(self, max_steps: int) -> None:
        self._moves_left = max_steps
        self._steps_left = MAX_STEPS

    def ask_agent(self, text: str, legal: Sequence[str], reward: float = 0.0) -> Choice:
        if self._moves_left == 0:
            return None
        self._moves_left -= 1
        return (yield from self._ask(State(text, legal, reward)))

    def ask_person(self, text: str, legal: Sequence[str]) -> Choice:
        return (yield from self._ask(State("", legal, opponent_turn=True, opponent_text=text)))

    def _ask(self, state: State) -> Choice:
        legal = state.legal
        steps = 1 if len(legal) <= MAX_LEGAL else 2
        if steps > self._steps_left:
            return None
        self._steps_left -= steps
        if steps == 1:
            return _index(legal, (yield state))
        # Too many actions for one step take two: first a range of them, and then one in that range.
        size = math.ceil(math.sqrt(len(legal)))
        ranges = [legal[start : start + size] for start in range(0, len(legal), size)]
        state.legal = [f"{actions[0]} to {actions[-1]}" for actions in ranges]
        chosen = _index(state.legal, (yield state))
        action = yield State("", ranges[chosen], opponent_turn=state.opponent_turn)
        return chosen * size + _index(ranges[chosen], action)


def _index(legal: Sequence[str], action: str) -> int:
    try:
        return legal.index(action)
    except ValueError:
        raise GameError(f"{action!r} is not one of the legal actions") from None
