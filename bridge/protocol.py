"""Serves a game from a checkout, with nothing installed. The package `mage_bridge` does the work.

A copy of this file outside the checkout uses the installed package.
"""

from __future__ import annotations

import runpy
import sys
from pathlib import Path
from typing import Callable

_MAIN = Path(__file__).resolve().parent.parent / "crates/python/python/mage_bridge/__main__.py"
if _MAIN.is_file() and "mage_bridge" not in sys.modules:
    runpy.run_path(str(_MAIN))["import_this_folder"]()

from mage_bridge import Episode, Game, Reset, State, game  # noqa: E402
from mage_bridge.cli import run_script  # noqa: E402
from mage_bridge.stdio import load_and_serve  # noqa: E402

__all__ = ["PROTOCOL", "Episode", "Play", "Reset", "State", "run_script", "serve"]

PROTOCOL = 1
Play = Callable[[Reset], Episode]


def serve(load: Callable[[], tuple[str, Play]], *, solo: bool, rules: str | None = None) -> None:
    """Answers the requests on standard input until it ends.

    `load` returns the game's name and the function that plays an episode. `solo` says that the
    agent has no opponent, and `rules` is the system prompt for a chat model.
    """

    def load_game() -> type[Game]:
        name, play = load()
        return game(name=name, solo=solo, rules=rules)(play)

    load_and_serve(load_game)
