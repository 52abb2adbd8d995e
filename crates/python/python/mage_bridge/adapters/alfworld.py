"""ALFWorld's text games."""

from __future__ import annotations

import functools
import importlib
import json
from pathlib import Path
from typing import Any, Callable

from ..interface import Episode, Reset
from .library import require
from .textworld import episode

RULES = (
    "You do a chore in a house. Go to places to see what is there, and open those that are closed. "
    "You carry one thing at a time. Clean with a sink basin, heat with a microwave and cool with a "
    "fridge. If you fail, the same task starts again, and you keep only your notes."
)
# ALFWorld publishes its figures on valid_seen and valid_unseen, so those are kept for testing.
# Every tenth training game is held out for validation.
FOLDERS = {"train": "train", "validation": "train", "test": "valid_seen", "ood": "valid_unseen"}
CACHED_MODULES = ["fast_downward", "textworld.envs.pddl.logic", "textworld.envs.pddl.textgen"]


def is_playable(game: Path) -> bool:
    """Whether ALFWorld's own loader would keep this game."""
    if "movable" in game.parent.parent.name or "Sliced" in game.parent.parent.name:
        return False
    return bool(json.loads(game.read_text(encoding="utf-8")).get("solvable"))


@functools.lru_cache(maxsize=None)
def cache_parsers() -> None:
    """Makes TextWorld several times as fast, with the same text and commands.

    It parses the same templates at every step, and translates a game for its planner four times
    before the first step. Two of those translations serve only the search for a plan.
    """
    try:
        planner, logic, textgen = map(importlib.import_module, CACHED_MODULES)
        translate = functools.lru_cache(maxsize=256)(planner.pddl2sas)
        for owner, name in [
            (logic, "_parse_and_convert"),
            (textgen, "_parse_and_convert"),
            (textgen.Rule, "parse_conjunctive_query"),
        ]:
            setattr(owner, name, functools.lru_cache(maxsize=1024)(getattr(owner, name)))
    except (ImportError, AttributeError):
        return  # These names are TextWorld 1.8's. Another release runs at its own speed.
    vars(planner)["pddl2sas"] = lambda domain, problem, **_: translate(domain, problem)


def load(steps: int) -> tuple[str, Callable[[Reset], Episode]]:
    """Imports ALFWorld, and returns the game's name and the function that plays an episode."""
    remedy = "run pip install alfworld"
    data = require("alfworld.info", remedy).ALFWORLD_DATA
    demangler = require("alfworld.agents.environment.alfred_tw_env", remedy).AlfredDemangler
    textworld = require("textworld", remedy)
    cache_parsers()

    splits: dict[str, list[Path]] = {}
    infos = textworld.EnvInfos(won=True, admissible_commands=True)
    # Each environment loads a copy of the planner's library, which is never freed, so reuse them.
    idle: list[Any] = []

    def play(reset: Reset) -> Episode:
        folder = Path(data, "json_2.1.1", FOLDERS[reset.split])
        if reset.split not in splits:
            games = list(filter(is_playable, sorted(folder.rglob("game.tw-pddl"))))
            if reset.split == "train":
                del games[::10]
            splits[reset.split] = games[::10] if reset.split == "validation" else games
        games = splits[reset.split]
        if not games:
            raise ValueError(f"{folder} has no games; run alfworld-download, or set ALFWORLD_DATA")
        game = str(games[reset.task % len(games)])
        if idle:
            env = idle.pop()
            env.load(game)
        else:
            env = textworld.start(game, infos, wrappers=[demangler])
        try:
            yield from episode(env, steps, "{feedback}")
        finally:
            idle.append(env)

    return "alfworld", play
