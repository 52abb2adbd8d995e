"""MAGE from Python: train a small language model on your own game, and measure what it learned."""

from mage_bridge import Episode, Game, GameError, Reset, State, game, serve

from ._native import InputError, __version__

__all__ = [
    "Episode",
    "Game",
    "GameError",
    "InputError",
    "Reset",
    "State",
    "__version__",
    "game",
    "serve",
]
