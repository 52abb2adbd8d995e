"""ALFWorld's text games, for `--game "bridge:python3 bridge/alfworld_adapter.py"`."""

import argparse
import json
from pathlib import Path

from protocol import Episode, Play, Reset, serve
from textworld_adapter import episode

RULES = (
    "You do a chore in a house. Go to places to see what is there, and open those that are closed. "
    "You carry one thing at a time. Clean with a sink basin, heat with a microwave and cool with a "
    "fridge. If you fail, the same task starts again, and you keep only your notes."
)
# ALFWorld publishes its figures on valid_seen and valid_unseen, so those are kept for testing.
# Every tenth training game is held out for validation.
FOLDERS = {"train": "train", "validation": "train", "test": "valid_seen", "ood": "valid_unseen"}


def is_playable(game: Path) -> bool:
    """Whether ALFWorld's own loader would keep this game."""
    if "movable" in game.parent.parent.name or "Sliced" in game.parent.parent.name:
        return False
    return bool(json.loads(game.read_text(encoding="utf-8")).get("solvable"))


def load(steps: int) -> tuple[str, Play]:
    """Imports ALFWorld, and returns the game's name and the function that plays an episode."""
    import textworld
    from alfworld.agents.environment.alfred_tw_env import AlfredDemangler
    from alfworld.info import ALFWORLD_DATA

    splits: dict[str, list[Path]] = {}
    infos = textworld.EnvInfos(won=True, admissible_commands=True)

    def play(reset: Reset) -> Episode:
        folder = Path(ALFWORLD_DATA, "json_2.1.1", FOLDERS[reset.split])
        if reset.split not in splits:
            games = list(filter(is_playable, sorted(folder.rglob("game.tw-pddl"))))
            if reset.split == "train":
                del games[::10]
            splits[reset.split] = games[::10] if reset.split == "validation" else games
        games = splits[reset.split]
        if not games:
            raise ValueError(f"{folder} has no games; run alfworld-download, or set ALFWORLD_DATA")
        game = str(games[reset.task % len(games)])
        env = textworld.start(game, infos, wrappers=[AlfredDemangler])
        try:
            yield from episode(env, steps, "{feedback}")
        finally:
            env.close()

    return "alfworld", play


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--steps",
        type=int,
        default=10,
        help="the most steps in an episode (default: 10, as in the paper)",
    )
    args = parser.parse_args()
    serve(lambda: load(max(args.steps, 1)), solo=True, rules=RULES)
