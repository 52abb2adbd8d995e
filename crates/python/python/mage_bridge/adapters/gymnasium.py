"""Gymnasium environments with discrete actions."""

from __future__ import annotations

import reprlib
from contextlib import closing
from typing import Any, Callable, Mapping, Sequence

from ..interface import Episode, Game, GameError, Reset, State
from .environment import EnvironmentGame, Factory, copier_of, factory_of, first_reset
from .library import require
from .prompter import MAX_STEPS, Prompter, check_max_steps
from .spaces import Actions, find_mask, observation_text


def from_gymnasium(
    env: Any,
    *,
    name: str = "",
    describe: Callable[[Any], str] | None = None,
    actions: Sequence[str] | None = None,
    won: Callable[[float, bool, dict[str, Any]], bool] | None = None,
    masks: bool = True,
    max_steps: int = MAX_STEPS,
    rules: str | None = None,
    **options: Any,
) -> type[Game]:
    """Makes a single-agent game of a Gymnasium environment with discrete actions.

    Each meta-episode has its own environment, and each episode resets it with the seed
    `Reset.chance`. So what stays hidden through a meta-episode is whatever the environment was made
    with. To draw that anew for each task, pass a function of the `Reset`:

        from_gymnasium(lambda reset: gym.make("FrozenLake-v1", desc=make_map(seed=reset.task)))

    Args:
        env: An id, an environment to copy, or a function that makes one and may take the `Reset`.
        name: The game's name. The default is `gymnasium/` and the environment's id or class.
        describe: Gives the text of an observation. By default its values are written out.
        actions: The name of each action, in order. By default an action is named by its value.
        won: Tells from an episode's reward, `terminated` and last `info` whether it succeeded. The
            default is `info["is_success"]`, or else whether the reward reaches the environment's
            `reward_threshold`, or else whether it is above 0.
        masks: Whether to obey `action_mask` in the observation or the info, or `action_masks()`.
        max_steps: The steps after which an episode is truncated, if it has not ended by itself.
        rules: The system prompt of a pretrained chat model.
        options: Arguments for `gymnasium.make`, or for the function.
    """
    check_max_steps(max_steps)
    make = _factory(env, options)

    class GymnasiumGame(EnvironmentGame):
        solo = True

        def play(self, reset: Reset) -> Episode:
            if self.env is None:
                self.env = make(reset)
            env, prompter = self.env, Prompter(max_steps)
            observation, info = env.reset(seed=reset.chance)
            choices = Actions(env.action_space, actions)
            get_mask = _method(env, "action_masks")
            reward, total, terminated, truncated = 0.0, 0.0, False, False
            while not (terminated or truncated):
                mask = find_mask(observation, info) if masks else None
                legal = choices.legal(get_mask() if masks and mask is None and get_mask else mask)
                names = [choices.names[index] for index in legal]
                text = observation_text(observation, describe)
                chosen = yield from prompter.ask_agent(text, names, reward)
                if chosen is None:
                    break
                action = choices.values[legal[chosen]]
                observation, reward, terminated, truncated, info = env.step(action)
                total += _number(reward)
            success = won(total, terminated, info) if won else _success(env, total, info)
            yield State(observation_text(observation, describe), [], reward, True, success)

    # Starting one episode now finds most mistakes before a run begins.
    with closing(GymnasiumGame()) as trial:
        trial.reset(first_reset())
        spec, kind = trial.env.spec, type(trial.env.unwrapped).__name__
    GymnasiumGame.name = name or f"gymnasium/{spec.id if spec else kind}"
    GymnasiumGame.rules = rules
    return GymnasiumGame


def _factory(source: Any, options: Mapping[str, Any]) -> Factory:
    gymnasium = require("gymnasium", "run pip install gymnasium")
    if isinstance(source, gymnasium.Env):
        return copier_of(source, options)
    if isinstance(source, (str, gymnasium.envs.registration.EnvSpec)):

        def make_by_id(_: Reset) -> Any:
            try:
                return gymnasium.make(source, **options)
            except gymnasium.error.Error as error:
                raise GameError(f"Gymnasium cannot make {source!r}: {error}") from None

        return make_by_id
    if not callable(source):
        raise GameError(
            f"{reprlib.repr(source)} is not a Gymnasium id, a gymnasium.Env, or a function that "
            "makes one"
        )
    make = factory_of(source, options)

    def make_checked(reset: Reset) -> Any:
        env = make(reset)
        if not isinstance(env, gymnasium.Env):
            raise GameError(f"the function gave {reprlib.repr(env)}; it must give a gymnasium.Env")
        return env

    return make_checked


def _method(env: Any, name: str) -> Any:
    """The method of the environment or of one of its wrappers, or `None`."""
    try:
        return env.get_wrapper_attr(name)
    except AttributeError:
        return None


def _number(reward: Any) -> float:
    try:
        return float(reward)
    except (TypeError, ValueError):
        raise GameError(f"the reward is {reprlib.repr(reward)}; it must be a number") from None


def _success(env: Any, reward: float, info: Mapping[str, Any]) -> bool | None:
    if "is_success" in info:
        return bool(info["is_success"])
    threshold = env.spec.reward_threshold if env.spec else None
    return None if threshold is None else bool(reward >= threshold)
