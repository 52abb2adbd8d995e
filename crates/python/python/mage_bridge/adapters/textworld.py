"""A folder of TextWorld games."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any, Callable

from ..interface import Episode, Reset, State
from .library import require


def split_of(game: Path) -> str:
    """Picks the split from the world and quests, so that a renamed copy is in the same split."""
    data = json.loads(game.with_suffix(".json").read_text(encoding="utf-8"))
    content = json.dumps([data["world"], data["quests"]], sort_keys=True)
    tenth = hashlib.sha256(content.encode()).digest()[0] * 10 // 256
    return {0: "test", 1: "validation"}.get(tenth, "train")


def episode(env: Any, steps: int, opening: str) -> Episode:
    """Plays one episode. `env` must report `won` and `admissible_commands`; a score is optional."""
    state = env.reset()
    text = opening.format_map(state)
    for _ in range(steps):
        action = yield State(" ".join(text.split()), sorted(set(state["admissible_commands"])))
        state, _, done = env.step(action)
        # The interpreter's prompt and status line follow the last line break.
        text = state["feedback"].partition("\n>")[0]
        if done:
            break
    won = bool(state["won"])
    share = (state.get("score") or 0) / (state.get("max_score") or 1)
    yield State(" ".join(text.split()), reward=1.0 if won else share, done=True, won=won)


def load(folder: Path, steps: int) -> tuple[str, Callable[[Reset], Episode]]:
    """Splits the folder's games. Returns the name and the function that plays an episode."""
    textworld = require("textworld", "run pip install textworld")
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder; give one that holds games from tw-make")
    splits: dict[str, list[Path]] = {}
    for game in sorted(folder.glob("*.z8")):
        splits.setdefault(split_of(game), []).append(game)
    wanted = ["won", "admissible_commands", "objective", "description", "score", "max_score"]
    infos = textworld.EnvInfos(**dict.fromkeys(wanted, True))

    def play(reset: Reset) -> Episode:
        games = splits.get(reset.split)
        if not games:
            raise ValueError(
                f"{folder} has no game of the {reset.split} split; add some with tw-make"
            )
        env = textworld.start(str(games[reset.task % len(games)]), infos)
        try:
            yield from episode(env, steps, "{objective} {description}")
        finally:
            env.close()

    return "textworld", play
