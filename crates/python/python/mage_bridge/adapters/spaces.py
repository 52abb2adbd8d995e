"""Turns Gymnasium's spaces, which PettingZoo uses too, into text and legal actions."""

from __future__ import annotations

import itertools
import reprlib
from collections import Counter
from typing import Any, Callable, Mapping, Sequence

from ..interface import GameError
from .library import require
from .text import to_text

MAX_ACTIONS = 100_000
MASK = "action_mask"


def observation_text(observation: Any, describe: Callable[[Any], str] | None) -> str:
    """The text of an observation. By default it omits the mask, which the legal actions show."""
    if describe is not None:
        text: object = describe(observation)
        if not isinstance(text, str):
            raise GameError(f"describe gave {reprlib.repr(text)}; it must give a str")
        return text
    if isinstance(observation, Mapping) and MASK in observation:
        rest = {key: value for key, value in observation.items() if key != MASK}
        observation = next(iter(rest.values())) if len(rest) == 1 else rest
    return to_text(observation)


def find_mask(observation: Any, info: Any) -> Any:
    """The action mask in an observation or its info, or `None` if neither has one."""
    for holder in (observation, info):
        if isinstance(holder, Mapping) and holder.get(MASK) is not None:
            return holder[MASK]
    return None


class Actions:
    """Every action of a discrete space, in order, and the name of each."""

    def __init__(self, space: Any, names: Sequence[str] | None = None) -> None:
        self._space = space
        self.values = _enumerate(space)
        self.names = list(map(to_text, self.values)) if names is None else self._checked(names)

    def legal(self, mask: Any) -> Sequence[int]:
        """The indices of the actions that the mask allows, which are all if it is `None`."""
        if mask is None:
            return range(len(self.values))
        flags = mask.tolist() if hasattr(mask, "tolist") else list(mask)
        if len(flags) != len(self.values) or hasattr(flags[0], "__len__"):
            raise GameError(
                f"the action mask is {reprlib.repr(flags)}; it must have one flag for each of the "
                f"{len(self.values)} actions of {self._space}, or pass masks=False to ignore it"
            )
        legal = [index for index, flag in enumerate(flags) if flag]
        if not legal:
            raise GameError("the action mask allows no action, though the episode is not over")
        return legal

    def _checked(self, names: Sequence[str]) -> list[str]:
        count = len(self.values)
        is_list = hasattr(names, "__len__") and not isinstance(names, (str, set, Mapping))
        if not is_list or len(names) != count:
            shown = reprlib.repr(names)
            raise GameError(f"actions is {shown}; {self._space} needs a list of {count} names")
        for name in names:
            is_line = isinstance(name, str) and name.strip() and name.splitlines() == [name]
            if not is_line or name.endswith("["):
                rule = "a name is one line of text, and does not end with '['"
                raise GameError(f"actions has {name!r}; {rule}")
        name, times = Counter(names).most_common(1)[0]
        if times > 1:
            raise GameError(f"actions has {name!r} {times} times; each name must differ")
        return list(names)


def _enumerate(space: Any) -> Sequence[Any]:
    spaces = require("gymnasium.spaces", "run pip install gymnasium")
    if isinstance(space, spaces.Discrete):
        _check_count(space, int(space.n))
        return range(int(space.start), int(space.start + space.n))
    if isinstance(space, spaces.Tuple):
        return _product(space, [_enumerate(part) for part in space.spaces])
    if isinstance(space, spaces.Dict):
        parts = [_enumerate(part) for part in space.spaces.values()]
        return [dict(zip(space.spaces, values)) for values in _product(space, parts)]
    numpy = require("numpy", "run pip install numpy")
    if isinstance(space, spaces.MultiDiscrete):
        lows, counts = space.start.flat, space.nvec.flat
        ranges = [range(int(low), int(low) + int(count)) for low, count in zip(lows, counts)]
    elif isinstance(space, spaces.MultiBinary):
        ranges = [range(2)] * int(numpy.prod(space.shape))
    elif isinstance(space, spaces.Box) and space.dtype.kind != "f":
        lows, highs = space.low.flat, space.high.flat
        ranges = [range(int(low), int(high) + 1) for low, high in zip(lows, highs)]
    else:
        kind = "continuous" if isinstance(space, spaces.Box) else "not discrete"
        raise GameError(
            f"the actions of {space} are {kind}, and the agent chooses from a list; "
            "wrap the environment so that its action space is Discrete"
        )
    rows = _product(space, ranges)
    return list(numpy.array(rows, dtype=space.dtype).reshape(len(rows), *space.shape))


def _product(space: Any, parts: Sequence[Sequence[Any]]) -> list[tuple[Any, ...]]:
    count = 1
    for part in parts:
        # A slice has a length even when the whole range is too long for `len`.
        count *= len(part[: MAX_ACTIONS + 1])
        _check_count(space, count)
    return list(itertools.product(*parts))


def _check_count(space: Any, count: int) -> None:
    if count > MAX_ACTIONS:
        raise GameError(
            f"{space} has over {MAX_ACTIONS} actions; wrap the environment so that it has fewer"
        )
