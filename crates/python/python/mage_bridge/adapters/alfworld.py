"""ALFWorld's text games."""

from __future__ import annotations

import functools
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
    remedy = "run pip install alfworld"
    planner, textgen = require("fast_downward", remedy), require("textworld.envs.pddl.textgen", remedy)
    logic, rule = require("textworld.envs.pddl.logic", remedy), textgen.Rule
    translate = functools.lru_cache(maxsize=256)(planner.pddl2sas)
    planner.pddl2sas = lambda domain, problem, **_: translate(domain, problem)
    cache = functools.lru_cache(maxsize=1024)
    textgen._parse_and_convert = cache(textgen._parse_and_convert)
    logic._parse_and_convert = cache(logic._parse_and_convert)
    rule.parse_conjunctive_query = cache(rule.parse_conjunctive_query)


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
