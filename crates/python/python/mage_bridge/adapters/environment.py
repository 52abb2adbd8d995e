"""Gives each meta-episode a Gymnasium or PettingZoo environment of its own."""

from __future__ import annotations

import copy
import inspect
from typing import Any, Callable, Mapping

from ..interface import GameError, GeneratorGame, Reset

Factory = Callable[[Reset], Any]


def first_reset() -> Reset:
    """The seeds with which an adapter tries its environment before any run starts."""
    return Reset(task=0, split="train", seat=0, chance=0, opponent=0)


def factory_of(source: Any, options: Mapping[str, Any]) -> Factory:
    """Calls a function with `options`, and with the `Reset` if it needs one more argument."""
    try:
        inspect.signature(source).bind(**options)
    except TypeError:
        if not isinstance(source, type) and _accepts_reset(source, options):
            return lambda reset: source(reset, **options)
    except ValueError:
        # A function that is written in C may have no signature.
        pass
    return lambda _: source(**options)


def _accepts_reset(source: Any, options: Mapping[str, Any]) -> bool:
    try:
        inspect.signature(source).bind(None, **options)
    except TypeError:
        return False
    return True


def copier_of(env: Any, options: Mapping[str, Any]) -> Factory:
    """Copies the environment as it is now, so that later changes to it do not reach a run."""
    if options:
        raise GameError(
            f"{', '.join(options)} cannot be set on an environment that is already made; "
            "pass its id, or a function that makes it"
        )
    try:
        original = copy.deepcopy(env)
    except Exception as error:
        raise GameError(
            f"{env} cannot be copied ({error}), and each meta-episode needs its own; "
            "pass a function that makes it"
        ) from error
    return lambda _: copy.deepcopy(original)


class EnvironmentGame(GeneratorGame):
    """A game whose environment is made at its first episode, and lasts through its meta-episode."""

    env: Any = None

    def close(self) -> None:
        super().close()
        env, self.env = self.env, None
        if env is not None:
            env.close()
