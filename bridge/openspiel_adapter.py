"""Any OpenSpiel game, for `--game "bridge:python3 bridge/openspiel_adapter.py NAME"`."""

from __future__ import annotations

import argparse

from protocol import Episode, Play, Reset, serve

# isort: split
from mage_bridge.adapters.openspiel import SpielGame
from mage_bridge.adapters.opponents import Opponent


def load(name: str, opponent: str) -> tuple[str, Play]:
    """Loads the game with one opponent. Returns its name and the function that plays it."""
    game = SpielGame(name)

    def play(reset: Reset) -> Episode:
        return game.play(
            reset, None if opponent == "caller" else Opponent(opponent, opponent, reset)
        )

    return game.name, play


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", help="the game's name in OpenSpiel, such as kuhn_poker")
    parser.add_argument(
        "--opponent",
        choices=["random", "habits", "caller"],
        default="random",
        help="random moves uniformly; habits prefers some actions, which are drawn for each task; "
        "caller asks the calling program for the other players' moves and for chance outcomes too",
    )
    args = parser.parse_args()
    serve(lambda: load(args.game, args.opponent), solo=False)
