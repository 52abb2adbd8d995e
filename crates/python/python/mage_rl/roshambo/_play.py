"""Scores a model against the bots, or trains it against those that are not held out."""

from collections.abc import Mapping, Sequence
from typing import Any

from tqdm import tqdm

from .. import training
from .._arguments import MAX_SEED, items, one_of, real, text, whole
from .._native import InputError
from ..training import Run, StrPath
from ._bots import HELD_OUT, bot_names, connect
from ._scores import Scores

PLAYERS = ("agent", "blank", "swap", "control")
"""The agent; the agent with no note, or with its notes on another bot; and the base model."""

_CONTROL_TEMPERATURES = (0.0, 0.25, 0.5, 1.0)
# The control's temperature is chosen on this many times fewer matches than it is scored on.
_CONTROL_DIVISOR = 25


def _find_bots(wanted: Sequence[str] | None) -> list[str]:
    known = {name.lower(): name for name in bot_names()}
    names = known if wanted is None else items("bots", wanted)
    return list(dict.fromkeys(known[one_of("bot", name, list(known))] for name in names))


def _play(bots: Sequence[str], settings: dict[str, Any], label: str, progress: bool) -> Scores:
    # The notes that are swapped in may be about any of the 43, whichever bots are played.
    game = connect(bot_names())
    with tqdm(bots, label, unit="bot", leave=False, disable=None if progress else True) as names:
        return Scores.of({name: game.returns({**settings, "bot": name}) for name in names})


def evaluate(
    model: StrPath | None = None,
    *,
    player: str = "agent",
    bots: Sequence[str] | None = None,
    matches: int = 100,
    split: str = "test",
    temperature: float | None = None,
    seed: int = 0,
    progress: bool = True,
) -> Scores:
    """Plays matches of 1,000 throws against each bot. The same arguments give the same scores.

    Args:
        model: The folder of a run or of a saved model. The default is the shipped model of `rps`.
        player: One of `PLAYERS`. The control is the run's base model, at the temperature that has
            the best aggregate on validation seeds. A plan cannot name a throw, so none is forced.
        bots: The bots' names. The default is all 43.
        matches: The matches against each bot, at least 2.
        split: The seeds to play: `validation` for tuning, or `test` for reporting.
        temperature: The sampling temperature, from 0 to 10. The default is the model's own.
        seed: Decides the bots' draws and the agent's sampling.
        progress: Whether to show a progress bar.
    """
    player, names = one_of("player", player, PLAYERS), _find_bots(bots)
    settings: dict[str, Any] = {
        "model": None if model is None else text("model", model),
        "role": "base" if player == "control" else "mage",
        "temperature": None if temperature is None else real("temperature", temperature, 0, 10),
        "intervene": player if player in ("blank", "swap") else None,
        "split": one_of("split", split, ["validation", "test"]),
        "matches": whole("matches", matches, 2, 1_000_000),
        "seed": whole("seed", seed, 0, MAX_SEED),
    }
    if player == "control":
        if temperature is not None:
            raise InputError("the control chooses its own temperature; leave temperature out")
        tuning = {**settings, "split": "validation", "matches": max(2, matches // _CONTROL_DIVISOR)}

        def aggregate(candidate: float) -> float:
            label = f"control at temperature {candidate:g}"
            return _play(
                names, {**tuning, "temperature": candidate}, label, progress
            ).aggregate.mean

        settings["temperature"] = max(_CONTROL_TEMPERATURES, key=aggregate)
    return _play(names, settings, player, progress)


def train(
    out: StrPath,
    *,
    recipe: StrPath | None = None,
    model: StrPath | None = None,
    settings: Mapping[str, Any] | None = None,
    progress: bool = True,
) -> Run:
    """Trains as `mage_rl.train` does, in a game of `rps` that also has the 33 bots not held out.

    A recipe names a bot as an opponent, or `bots` for any of them, which is the default.
    """
    game: Any = connect([name for name in bot_names() if name not in HELD_OUT])
    return training.train(
        game, out, recipe=recipe, model=model, settings=settings, progress=progress
    )
