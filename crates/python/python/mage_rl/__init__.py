"""MAGE from Python: train a small language model on your own game, and measure what it learned."""

from mage_bridge import Episode, Game, GameError, Reset, State, game, serve

from ._native import InputError, __version__
from .evaluation import evaluate
from .training import Run, train

__all__ = [
    "Episode",
    "Game",
    "GameError",
    "InputError",
    "Reset",
    "Run",
    "State",
    "__version__",
    "evaluate",
    "game",
    "serve",
    "train",
]
