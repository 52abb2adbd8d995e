"""WebShop's text mode."""

from __future__ import annotations

import itertools
import random
import sys
from pathlib import Path
from typing import Any, Callable

from ..interface import Episode, Reset, State
from .library import require

RULES = (
    "You buy what the instruction asks for in an online shop. Search, open a product, choose its "
    "options, then buy it. If you fail, the same task starts again, and you keep only your notes."
)


def _episode(env: Any, text: str, steps: int) -> Episode:
    reward = 0.0
    for _ in range(steps):
        page = env.get_available_actions()
        clicks = [f"click[{name}]" for name in page["clickables"] if name != "search"]
        action = yield State(text, ["search["] * page["has_search_bar"] + clicks)
        text, reward, done, _ = env.step(action)
        if done:
            # WebShop's last page would reveal the goal's hidden attributes, so replace it.
            text = f"Bought. The score is {reward:.2f}."
            break
    yield State(text, reward=reward, done=True, won=reward == 1)


def load(
    checkout: Path, products: int | None, human: bool, steps: int
) -> tuple[str, Callable[[Reset], Episode]]:
    """Starts WebShop. Returns the game's name and the function that plays an episode."""
    sys.path.insert(0, str(checkout.resolve()))
    make = require(
        "web_agent_site.envs", f"{checkout} is not a checkout of WebShop"
    ).WebAgentTextEnv

    # WebShop draws its prices and price limits from Python's global RNG.
    random.seed(0)
    server = make("text", num_products=products, human_goals=human).server
    # The goals are split as in WebShop's own baselines.
    goals = range(len(server.goals))
    splits = {"test": goals[:500], "validation": goals[500:1500], "train": goals[1500:]}
    sessions = itertools.count()

    def play(reset: Reset) -> Episode:
        goals = splits.get(reset.split)
        if not goals:
            raise ValueError(f"this WebShop has no goals of the {reset.split} split")
        # Episodes of one goal run side by side, and would otherwise share a session.
        env = make("text", server=server, session_prefix=f"{next(sessions)}-")
        del server.user_sessions[env.session]
        text, _ = env.reset(session=goals[reset.task % len(goals)])
        try:
            yield from _episode(env, text, steps)
        finally:
            del server.user_sessions[env.session]

    return "webshop", play
