"""The RoShamBo benchmark: the agent of `rps` against the 43 bots that OpenSpiel carries.

`python -m mage_rl.roshambo --help` describes the command.
"""

from ._bots import HELD_OUT, bot_names
from ._play import PLAYERS, evaluate, train
from ._scores import Estimate, Scores

__all__ = ["HELD_OUT", "PLAYERS", "Estimate", "Scores", "bot_names", "evaluate", "train"]
