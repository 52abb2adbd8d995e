"""Scoring: `evaluate` for one player, and `compare` for several on the same seeds."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from mage_bridge.interface import GameLike

from . import _native
from ._job import run_job
from .training import StrPath

Split = Literal["train", "validation", "test", "ood"]
Seats = Literal["first", "second", "both"]
Protocol = Literal["fresh", "retry"]
Memory = Literal["reflection", "history", "both", "none", "archive"]


def _flags(**options: Any) -> list[str]:
    """The options as the command's flags, so that both are checked by the same code."""
    flags = []
    for name, value in options.items():
        if value is True:
            flags.append(f"--{name}")
        elif value is not None and value is not False:
            text = os.fspath(value) if isinstance(value, os.PathLike) else value
            flags.append(f"--{name}={text}")
    return flags


def evaluate(
    game: str | GameLike,
    model: StrPath | None = None,
    *,
    opponent: StrPath | None = None,
    task: StrPath | None = None,
    split: Split = "test",
    seat: Seats = "both",
    protocol: Protocol | None = None,
    episodes: int | None = None,
    hands: int | None = None,
    intervene: Literal["blank", "swap"] | None = None,
    method: str | None = None,
    memory: Memory | None = None,
    control: bool = False,
    scripted: str | None = None,
    plan: str | None = None,
    temperature: float | None = None,
    device: str | None = None,
    trials: int = 1000,
    seed: int = 0,
    transcripts: StrPath | None = None,
    timeout: float = 60.0,
    progress: bool = True,
) -> dict[str, Any]:
    """Scores a player over many meta-episodes, and returns the object of `mage eval --json`.

    `model` is a `Run`, a model's folder or its name on Hugging Face. The default is the shipped
    model of a built-in game. `game`, `timeout` and `progress` are as in `train`, and every other
    argument is the flag of that name in `mage eval --help`.
    """
    flags = _flags(
        model=model,
        opponent=opponent,
        task=task,
        split=split,
        seat=seat,
        protocol=protocol,
        episodes=episodes,
        hands=hands,
        intervene=intervene,
        method=method,
        memory=memory,
        control=control,
        scripted=scripted,
        plan=plan,
        temperature=temperature,
        device=device,
        trials=trials,
        seed=seed,
        transcripts=transcripts,
    )
    report: dict[str, Any] = run_job(
        _native.evaluate, game, flags, timeout=timeout, progress=progress
    )
    return report


@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of `compare`. It prints as a table, and a notebook draws its plot."""

    data: dict[str, Any]
    """The object of `mage compare --json`."""
    table: str
    svg: str

    def __repr__(self) -> str:
        return self.table

    def _repr_svg_(self) -> str:
        return self.svg


def _paths(items: StrPath | Sequence[StrPath]) -> list[str]:
    return [os.fspath(it) for it in ([items] if isinstance(items, str | os.PathLike) else items)]


def compare(
    game: str | GameLike,
    model: StrPath | None = None,
    *,
    arms: Sequence[StrPath] = (),
    opponents: Sequence[StrPath] = (),
    task: StrPath | None = None,
    split: Split = "test",
    seat: Seats = "both",
    protocol: Protocol | None = None,
    episodes: int | None = None,
    hands: int | None = None,
    memory: Memory | None = None,
    temperature: float | None = None,
    device: str | None = None,
    trials: int = 1000,
    seed: int = 0,
    timeout: float = 60.0,
    progress: bool = True,
) -> Comparison:
    """Scores several players on the same seeds, with paired differences from the first.

    The default `arms` are `agent`, which is `model`; `control`, the strongest untrained control;
    and `blank` and `swap`, the agent without its own notes. An arm may also be another `Run`, or
    anything else that `mage compare --help` lists. Each arm plays `trials` meta-episodes against
    each of the `opponents`. The other arguments are as in `evaluate`.
    """
    flags = _flags(
        model=model,
        task=task,
        split=split,
        seat=seat,
        protocol=protocol,
        episodes=episodes,
        hands=hands,
        memory=memory,
        temperature=temperature,
        device=device,
        trials=trials,
        seed=seed,
    )
    request = (_paths(arms), _paths(opponents), flags)
    return Comparison(**run_job(_native.compare, game, request, timeout=timeout, progress=progress))
