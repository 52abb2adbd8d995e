"""The built-in games and the meta-episode as Gymnasium environments.

Importing this module needs `gymnasium`, and registers two ids for each game: `mage/kuhn-v0` is a
`GameEnv`, and `mage/kuhn-meta-v0` is a `MetaEpisodeEnv`.

This plays a group of eight meta-episodes, and computes the advantage of each move and note:

>>> import random
>>> from mage_rl import credit, envs
>>> env, group = envs.MetaEpisodeEnv("kuhn"), []
>>> for _ in range(8):
...     prompt, info = env.reset(seed=0)
...     while info["kind"] != "over":
...         reply = random.choice(info["legal"] or ["A note."])  # Your model answers `prompt`.
...         prompt, reward, terminated, truncated, info = env.step(reply)
...     group.append(info)
>>> advantages = credit.advantages([it["rewards"] for it in group], [it["steps"] for it in group])
"""

import json
import os
import string
import warnings
from collections.abc import Mapping
from typing import Any, Literal, SupportsIndex

try:
    import gymnasium
    import numpy as np
except ModuleNotFoundError as error:
    message = "mage_rl.envs needs Gymnasium; install it with: pip install gymnasium"
    raise ModuleNotFoundError(message, name=error.name) from error

from . import _native, credit
from ._arguments import MAX_SEED, find_move, illegal_move, one_of, real, refuse, text, whole
from ._native import InputError

__all__ = ["AnyText", "GameEnv", "MetaEpisodeEnv"]

_Path = str | os.PathLike[str]
_Action = str | SupportsIndex

# The most legal moves that a game ever has, which is the length of its action mask.
_MAX_MOVES = {
    "kuhn": 2,
    "tictactoe": 9,
    "sokoban": 4,
    "shop": 8,
    "treasure": 33,
    "tools": 6,
    "leduc": 3,
    "rps": 3,
}
_MAX_MOVES_OF_OTHER_GAMES = 64


class AnyText(gymnasium.Space[str]):
    """The space of all strings.

    Gymnasium's `Text` has a fixed alphabet and a longest string, and a prompt has neither, since it
    quotes whatever the agent wrote. An `AsyncVectorEnv` needs `shared_memory=False` for this space.
    """

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(dtype=str, seed=seed)

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def sample(self, mask: object = None, probability: object = None) -> str:
        """Draws a word of random letters."""
        if mask is not None or probability is not None:
            raise InputError('text has no mask; draw from info["legal"], or pass actions="index"')
        return "".join(self.np_random.choice(list(string.ascii_lowercase), size=8))

    def contains(self, x: object) -> bool:
        return isinstance(x, str)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AnyText)

    def __repr__(self) -> str:
        return "AnyText()"


class MetaEpisodeEnv(gymnasium.Env[str, _Action]):
    """Several episodes against one hidden opponent or task, with a note between each two.

    The observation is the whole prompt: the memory, and the episode so far. One step is one move or
    one note. A move is given as its text or as an index into `info["legal"]`.

    `reset(seed=n)` starts trial n of `mage eval` with the same settings, so environments that are
    reset with one seed form a group: they share the task, the opponent, the seat and the luck.

    Every `info` has these entries:

    - `kind`: what the next step must be: "move", "typed" (free text, such as a query), "note", or
      "over".
    - `legal`: the legal moves. A typed move has one, a stock text for players who cannot type.
    - `action_mask`: an int8 array of a fixed length, with 1 at each index into `legal`.
    - `illegal`: whether the last action was illegal, so that a random move replaced it.
    - `seed`, `seat`: the trial's number, and the agent's seat.
    - `episode`: the present episode, counted from 0.
    - `donor`: whether the next step belongs to a donor; see `intervene`.
    - `rewards`, `won`, `regrets`: for each finished episode, its reward, whether it was won, and
      its exact regret, or None in a game that cannot compute it.

    The last `info` also has `opponent`, which describes the opponent or task, and the lists that
    `mage_rl.credit` takes: `steps`, `rounds` and `round_rewards`.

    Args:
        game: The name of a built-in game.
        opponent: An opponent's name, the path of an opponent or task file, or a mapping from these
            to weights. The default is that of `mage eval`.
        split: The set of tasks. Unlike in `mage eval`, the default is "train".
        seat: The agent's seat in a two-player game. By default, it is first in trials of even
            number and second in the others.
        protocol: "fresh" or "retry". The default is the game's.
        episodes: The number of episodes, from 1 to 100.
        hands: The hands in an episode of a card game, from 1 to 20. The default is 6.
        memory: What the prompt keeps of earlier episodes. With "history" or "none", no notes are
            written.
        intervene: "blank" removes the memory. "swap" replaces it with a memory that the agent wrote
            against another opponent: the first steps after a reset then play those donors, which
            earn no reward and are no part of `steps`.
        base_seed: The `--seed` of `mage eval`, which chooses the series of trials.
        reward: What the step that ends an episode is paid; see `mage_rl.credit.Reward`. By default,
            the steps' rewards sum to the reward of the last episode.
        prompt: "chat" is the user message that a chat model gets in `mage eval`, after
            `system_prompt`. "plain" is the text that a pocket model continues.
        actions: Whether `action_space` is `AnyText` or a `Discrete` one. `step` takes both anyway.
        on_illegal: Whether an illegal move is replaced by a random legal one, or raises
            `InputError` and changes nothing.
        render_mode: With "ansi", `render` returns the plain prompt.

    Attributes:
        system_prompt: The rules of the game.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 1}

    def __init__(
        self,
        game: str,
        *,
        opponent: _Path | Mapping[Any, float] | None = None,
        split: Literal["train", "validation", "test", "ood"] = "train",
        seat: Literal["first", "second", "both"] | None = None,
        protocol: Literal["fresh", "retry"] | None = None,
        episodes: int = 3,
        hands: int | None = None,
        memory: Literal["reflection", "history", "both", "none"] = "reflection",
        intervene: Literal["blank", "swap"] | None = None,
        base_seed: int = 0,
        reward: credit.Reward = "differential",
        prompt: Literal["chat", "plain"] = "chat",
        actions: Literal["text", "index"] = "text",
        on_illegal: Literal["random", "raise"] = "random",
        render_mode: Literal["ansi"] | None = None,
    ) -> None:
        settings = {
            "game": text("game", game),
            "opponents": None if opponent is None else _weighted(opponent),
            "split": text("split", split),
            "seat": None if seat is None else text("seat", seat),
            "protocol": None if protocol is None else text("protocol", protocol),
            "episodes": whole("episodes", episodes, 1, 100),
            "hands": None if hands is None else whole("hands", hands, 1, 20),
            "memory": one_of("memory", memory, ["reflection", "history", "both", "none"]),
            "intervene": None if intervene is None else text("intervene", intervene),
            "seed": whole("base_seed", base_seed, 0, MAX_SEED),
        }
        self._trials = _native.Trials(settings)
        for warning in self._trials.warnings:
            warnings.warn(warning, stacklevel=2)
        self._credit = _native.Credit(text("reward", reward))
        self._pays_only_at_the_end = reward.strip().lower() == "final"
        self._prompt = one_of("prompt", prompt, ["chat", "plain"])
        self._on_illegal = one_of("on_illegal", on_illegal, ["random", "raise"])
        self._max_moves = _MAX_MOVES.get(self._trials.game, _MAX_MOVES_OF_OTHER_GAMES)

        self.system_prompt = self._trials.rules
        self.render_mode = render_mode and one_of("render_mode", render_mode, ["ansi"])
        self.observation_space = AnyText()
        self.action_space: gymnasium.Space[Any] = AnyText()
        if one_of("actions", actions, ["text", "index"]) == "index":
            if episodes > 1 and settings["memory"] in ("reflection", "both"):
                raise InputError(
                    'a note is text, so actions="index" needs memory "history" or "none"'
                )
            self.action_space = gymnasium.spaces.Discrete(self._max_moves)

        self._trial: _native.Trial | None = None
        self._view: dict[str, Any] = {}
        self._number = 0
        self._episodes_paid = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Starts trial number `seed`, or a random one.

        The one option is `luck`. It replaces the seed that the trial's task and chance events are
        drawn from, and a transcript has it in its `replay`.
        """
        options = dict(options or {})
        luck = options.pop("luck", None)
        if options:
            raise InputError(f"unknown option {next(iter(options))!r}; the only one is 'luck'")
        luck = None if luck is None else whole("luck", luck, 0, MAX_SEED)
        seed = None if seed is None else whole("seed", seed, 0, MAX_SEED)
        super().reset(seed=seed)
        # Many JSON readers keep only 53 bits of a number.
        number = int(self.np_random.integers(2**53)) if seed is None else seed
        self._trial = self._trials.start(number, luck)
        self._number, self._episodes_paid = number, 0
        return self._observe(illegal=False)

    def step(self, action: _Action) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Makes a move or writes a note, and lets the opponent reply.

        A typed move ends at its first line break or closing bracket. A note is kept as it is.
        """
        trial, kind, legal = self._started(), self._view["kind"], self._view["legal"]
        illegal = False
        if kind == "over":
            raise gymnasium.error.ResetNeeded("the last episode is over; call reset")
        elif kind == "note":
            if not isinstance(action, str):
                raise refuse("the action", action, "a string, since a note is due")
            trial.write(action)
        elif kind == "typed" and isinstance(action, str):
            trial.write(action.strip().partition("\n")[0].partition("]")[0])
        elif (index := find_move(action, legal)) is not None:
            trial.play(index)
        elif self._on_illegal == "raise":
            raise illegal_move(action, legal)
        else:
            illegal = True
            trial.play_at_random()
        observation, info = self._observe(illegal)
        return observation, self._pay(), info["kind"] == "over", False, info

    def render(self) -> Any:
        """The plain prompt, if there is a `render_mode`."""
        self._started()
        return self._view["plain"] if self.render_mode else None

    def bounds(self) -> tuple[float, float] | None:
        """The floor and the ceiling of an episode's mean reward, if the game can compute them.

        The floor is that of the best policy that ignores who the opponent is, and the ceiling that
        of the best response to each opponent. There are none under the retry protocol.
        """
        return self._trials.bounds()

    def transcript(self) -> dict[str, Any]:
        """The meta-episode so far. As JSON, it is a line of `mage eval --transcripts`."""
        transcript: dict[str, Any] = json.loads(self._started().transcript())
        return transcript

    def _started(self) -> _native.Trial:
        if self._trial is None:
            raise gymnasium.error.ResetNeeded("no episode has started; call reset")
        return self._trial

    def _observe(self, illegal: bool) -> tuple[str, dict[str, Any]]:
        view = self._view = self._started().view()
        mask = np.zeros(self._max_moves, dtype=np.int8)
        mask[: len(view["legal"])] = 1
        info = {"action_mask": mask, "illegal": illegal, "seed": self._number}
        info |= {key: view[key] for key in ("kind", "seat", "episode", "donor")}
        # The caller gets copies, and may change them.
        info |= {key: list(view[key]) for key in ("legal", "rewards", "won", "regrets")}
        if view["kind"] == "over":
            info |= _summary(self.transcript())
        return view[self._prompt], info

    def _pay(self) -> float:
        """The reward for the episodes that have ended since the last step."""
        rewards, paid = self._view["rewards"], self._episodes_paid
        if len(rewards) == paid or (self._pays_only_at_the_end and self._view["kind"] != "over"):
            return 0.0
        self._episodes_paid = len(rewards)
        return sum(self._credit.rewards([([it], [], False) for it in rewards])[paid:])


class GameEnv(MetaEpisodeEnv):
    """One episode of a built-in game, whose last step is paid the episode's reward.

    It is the first episode of the `MetaEpisodeEnv` with the same arguments and seed, and has the
    same `info`. By default its action space is `Discrete`, so that
    `action_space.sample(info["action_mask"])` draws a legal move.
    """

    def __init__(
        self,
        game: str,
        *,
        opponent: _Path | Mapping[Any, float] | None = None,
        split: Literal["train", "validation", "test", "ood"] = "train",
        seat: Literal["first", "second", "both"] | None = None,
        hands: int | None = None,
        base_seed: int = 0,
        prompt: Literal["chat", "plain"] = "chat",
        actions: Literal["text", "index"] = "index",
        on_illegal: Literal["random", "raise"] = "random",
        render_mode: Literal["ansi"] | None = None,
    ) -> None:
        super().__init__(
            game,
            opponent=opponent,
            split=split,
            seat=seat,
            episodes=1,
            hands=hands,
            base_seed=base_seed,
            prompt=prompt,
            actions=actions,
            on_illegal=on_illegal,
            render_mode=render_mode,
        )


def _weighted(opponent: object) -> list[tuple[str, float]]:
    weights = opponent if isinstance(opponent, Mapping) else {text("opponent", opponent): 1.0}
    return [(text("opponent", it), real(f"the weight of {it}", weights[it])) for it in weights]


def _summary(transcript: dict[str, Any]) -> dict[str, Any]:
    """What the last `info` adds to the others."""
    episodes = transcript["episodes"]

    def of_each_step(key: str) -> list[list[Any]]:
        return [
            [move[key] for move in episode["moves"]] + ([None] if episode["reflection"] else [])
            for episode in episodes
        ]

    return {
        "opponent": transcript["opponent"],
        "steps": of_each_step("observation"),
        "rounds": of_each_step("round"),
        "round_rewards": [episode["round_rewards"] for episode in episodes],
    }


for _game in _native.built_in_games():
    gymnasium.register(f"mage/{_game}-v0", f"{__name__}:GameEnv", kwargs={"game": _game})
    gymnasium.register(
        f"mage/{_game}-meta-v0", f"{__name__}:MetaEpisodeEnv", kwargs={"game": _game}
    )
