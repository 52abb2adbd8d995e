"""PettingZoo environments with discrete actions, in turns (AEC) or in parallel."""

from __future__ import annotations

import importlib
import itertools
import reprlib
from contextlib import closing
from types import ModuleType
from typing import Any, Callable, Generator, Mapping, NamedTuple, Sequence

from ..interface import Episode, Game, GameError, Reset, State
from .environment import EnvironmentGame, Factory, copier_of, factory_of, first_reset
from .library import require
from .opponents import Opponents, Roster
from .prompter import MAX_STEPS, Prompter, check_max_steps
from .spaces import Actions, find_mask, observation_text

# An environment in which the others move this often in a row is taken never to reach the agent.
_MAX_WAIT = 100_000


def from_pettingzoo(
    env: Any,
    *,
    name: str = "",
    opponents: Opponents | None = None,
    held_out: Sequence[str] = (),
    agent: Any = None,
    describe: Callable[[Any], str] | None = None,
    actions: Sequence[str] | None = None,
    masks: bool = True,
    max_steps: int = MAX_STEPS,
    rules: str | None = None,
    **options: Any,
) -> type[Game]:
    """Makes a game of a PettingZoo environment with discrete actions, AEC or parallel.

    The agent plays one of `possible_agents`, and a hidden opponent plays all the others. Each
    meta-episode has its own environment, and each episode resets it with the seed `Reset.chance`.

        from_pettingzoo("classic/rps-v2", opponents={"rock": lambda turn: 0}, max_cycles=5)

    Args:
        env: An id, a module or its name, an environment to copy, or a function that makes one and
            may take the `Reset`.
        name: The game's name. The default is `pettingzoo/` and the name in the metadata.
        opponents: Maps names to policies, each a function from a `Turn` to an action. The built-in
            policies "random" and "habits" are the default, and can be given by name.
        held_out: The opponents that training leaves out by default.
        agent: Which of `possible_agents` the agent plays. By default its seat picks the first or
            the second.
        describe: Gives the text of an observation. By default its values are written out.
        actions: The name of each action, in order. By default an action is named by its value.
        masks: Whether to obey `action_mask` in the observation or the info.
        max_steps: The agent's moves after which an episode is truncated.
        rules: The system prompt of a pretrained chat model.
        options: Arguments for making the environment.
    """
    check_max_steps(max_steps)
    pettingzoo = require("pettingzoo", "run pip install pettingzoo")
    make = _factory(pettingzoo, env, options)
    roster = Roster(opponents, held_out)

    def seated(env: Any, seat: int) -> Any:
        players = list(getattr(env, "possible_agents", ()))
        if not players:
            raise GameError(f"{env} has no possible_agents, so the agent has no seat")
        if agent is not None and agent not in players:
            raise GameError(f"agent is {agent!r}; it must be one of {players}")
        return players[seat % len(players)] if agent is None else agent

    class PettingZooGame(EnvironmentGame):
        def play(self, reset: Reset) -> Episode:
            if self.env is None:
                self.env = make(reset)
            env, prompter, opponent = self.env, Prompter(max_steps), roster.start(reset)
            me = seated(env, reset.seat)
            is_parallel = isinstance(env, pettingzoo.ParallelEnv)
            turns = (_parallel_turns if is_parallel else _aec_turns)(env, reset.chance)
            spaces: dict[Any, Actions] = {}
            # These are the agent's last text, and the reward that it has not yet been told of.
            text, reward, persons_text = "", 0.0, ""
            action, waited = None, 0
            while True:
                try:
                    player, observation, gain, is_over, info = turns.send(action)
                except StopIteration:
                    break
                action, waited = None, 0 if player == me else waited + 1
                if waited > _MAX_WAIT:
                    raise GameError(f"the others made {_MAX_WAIT} moves without a turn for {me!r}")
                if player == me:
                    text, reward = observation_text(observation, describe), reward + gain
                elif reset.person:
                    persons_text = observation_text(observation, describe)
                if is_over:
                    # A person is still owed the last observation of the other seat.
                    if player == me and not reset.person:
                        break
                    continue
                if player not in spaces:
                    space = env.action_space(player)
                    spaces[player] = Actions(
                        space, actions if space == env.action_space(me) else None
                    )
                choices = spaces[player]
                legal = choices.legal(find_mask(observation, info) if masks else None)
                if player != me and not reset.person:
                    index = opponent.choose(observation, player, legal, choices.values)
                    action = choices.values[index]
                    continue
                names = [choices.names[index] for index in legal]
                if player == me:
                    chosen = yield from prompter.ask_agent(text, names, reward)
                    if chosen is not None:
                        text, reward = "", 0.0
                else:
                    chosen = yield from prompter.ask_person(persons_text, names)
                    persons_text = ""
                if chosen is None:
                    break
                action = choices.values[legal[chosen]]
            yield State(text, reward=reward, done=True, opponent_text=persons_text)

    # Starting one episode now finds most mistakes before a run begins.
    with closing(PettingZooGame()) as trial:
        trial.reset(first_reset())
        players = trial.env.possible_agents
        for player in players:
            Actions(trial.env.action_space(player))
        title = getattr(trial.env, "metadata", {}).get("name") or type(trial.env.unwrapped).__name__
    if len(players) == 1 and (opponents is not None or held_out):
        raise GameError(f"{title} has one agent, so it takes no opponents")
    PettingZooGame.name = name or f"pettingzoo/{title}"
    PettingZooGame.solo = len(players) == 1
    PettingZooGame.playable = len(players) == 2
    PettingZooGame.opponents = roster.descriptions if len(players) > 1 else ()
    PettingZooGame.held_out = held_out
    PettingZooGame.rules = rules
    return PettingZooGame


class _Visit(NamedTuple):
    """A player's turn. If the game is over for that player, it takes no action."""

    player: Any
    observation: Any
    reward: float
    """What the player has gained since its last turn."""
    is_over: bool
    info: Any


def _aec_turns(env: Any, seed: int) -> Generator[_Visit, Any, None]:
    env.reset(seed=seed)
    for player in env.agent_iter():
        observation, reward, terminated, truncated, info = env.last()
        env.step((yield _Visit(player, observation, reward, terminated or truncated, info)))


def _parallel_turns(env: Any, seed: int) -> Generator[_Visit, Any, None]:
    """Visits the players one by one. None of them sees a move until all have moved."""
    observations, infos = env.reset(seed=seed)
    rewards: Mapping[Any, float] = {}
    ended: list[Any] = []
    while True:
        actions = {}
        playing = [player for player in env.agents if player not in ended]
        for player in itertools.chain(ended, playing):
            reward, info = rewards.get(player, 0.0), infos.get(player)
            action = yield _Visit(player, observations.get(player), reward, player in ended, info)
            if player not in ended:
                actions[player] = action
        if not playing:
            return
        observations, rewards, terminated, truncated, infos = env.step(actions)
        ended = [
            player
            for player in playing
            if terminated.get(player) or truncated.get(player) or player not in env.agents
        ]


def _factory(pettingzoo: Any, source: Any, options: Mapping[str, Any]) -> Factory:
    kinds = (pettingzoo.AECEnv, pettingzoo.ParallelEnv)
    if isinstance(source, kinds):
        return copier_of(source, options)
    if isinstance(source, str):
        source = _look_up(pettingzoo, source)
    if isinstance(source, ModuleType):
        source = getattr(source, "env", None) or getattr(source, "parallel_env", source)
    if not callable(source):
        raise GameError(
            f"{reprlib.repr(source)} is not a PettingZoo id or environment, a module with env or "
            "parallel_env, or a function that makes an environment"
        )
    make = factory_of(source, options)

    def make_checked(reset: Reset) -> Any:
        env = make(reset)
        if not isinstance(env, kinds):
            shown = reprlib.repr(env)
            raise GameError(f"the function gave {shown}; it must give an AECEnv or a ParallelEnv")
        return env

    return make_checked


def _look_up(pettingzoo: Any, name: str) -> Any:
    """A function for an id in the registry, which older versions lack, or else a module."""
    for kind in ("aec", "parallel"):
        if name in getattr(pettingzoo, f"{kind}_registry", ()):
            return lambda kind=kind, **options: pettingzoo.make(kind, name, **options)
    if all(part.isidentifier() for part in name.split(".")):
        try:
            return importlib.import_module(name)
        except ModuleNotFoundError as error:
            if not f"{name}.".startswith(f"{error.name}."):
                raise
    raise GameError(
        f"PettingZoo has no environment {name!r}; give an id, such as classic/rps-v2, or a module, "
        "such as pettingzoo.classic.rps_v2"
    )
