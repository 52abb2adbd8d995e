"""MAGE from Python: train a small language model on your own game, and measure what it learned."""

from mage_bridge import (
    Episode,
    Game,
    GameError,
    Reset,
    State,
    Turn,
    from_gymnasium,
    from_openspiel,
    from_pettingzoo,
    game,
    serve,
)

from . import credit
from ._native import InputError, __version__
from .evaluation import Comparison, compare, evaluate
from .match import Match
from .training import Run, train

__all__ = [
    "Comparison",
    "Episode",
    "Game",
    "GameError",
    "InputError",
    "Match",
    "Reset",
    "Run",
    "State",
    "Turn",
    "__version__",
    "compare",
    "credit",
    "evaluate",
    "from_gymnasium",
    "from_openspiel",
    "from_pettingzoo",
    "game",
    "serve",
    "train",
]
