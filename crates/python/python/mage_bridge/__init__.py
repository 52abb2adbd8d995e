"""A game's side of the bridge to `mage`: how to write a game in Python, and how to serve it.

This package is pure Python, needs no other package, and runs on Python 3.8 or later. So a game that
needs an old environment can use it too. `mage_rl` exports the same names.
"""

from .adapters.gymnasium import from_gymnasium
from .adapters.openspiel import from_openspiel
from .adapters.opponents import Turn
from .adapters.pettingzoo import from_pettingzoo
from .interface import Episode, Game, GameError, Reset, State, game
from .stdio import serve

__all__ = [
    "Episode",
    "Game",
    "GameError",
    "Reset",
    "State",
    "Turn",
    "from_gymnasium",
    "from_openspiel",
    "from_pettingzoo",
    "game",
    "serve",
]
