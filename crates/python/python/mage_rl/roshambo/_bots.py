"""Reaches the bots through OpenSpiel."""

import ctypes
import sys
from collections.abc import Sequence
from typing import Any

from mage_bridge.adapters.library import require

from .. import _native
from .._native import InputError

HELD_OUT = (
    "addshiftbot3",
    "boom",
    "flatbot3",
    "greenberg",
    "iocainebot",
    "mod1bot",
    "pibot",
    "randbot",
    "russrocker4",
    "sweetrock",
)
"""The bots that `train` never meets. They include the two strongest."""

_GAME = "repeated_game(stage_game=matrix_rps(),num_repetitions=1000,recall=1)"


def _pyspiel() -> Any:
    return require("pyspiel", "install it with `pip install open_spiel`")


def bot_names() -> list[str]:
    """The names of the 43 bots, sorted."""
    return sorted(_pyspiel().roshambo_bot_names())


def connect(names: Sequence[str]) -> _native.Bots:
    """The game `rps`, in which each of these bots is an opponent and `bots` is any of them."""
    if sys.platform == "win32":
        raise InputError("the RoShamBo bots need the C library's srandom, which Windows lacks")
    pyspiel = _pyspiel()
    # A function of a PyDLL keeps the GIL, so no other thread draws between a seeding and a throw.
    srandom = ctypes.PyDLL(None).srandom
    srandom.restype = None
    new_state = pyspiel.load_game(_GAME).new_initial_state
    return _native.Bots(list(names), new_state, pyspiel.make_roshambo_bot, srandom)
