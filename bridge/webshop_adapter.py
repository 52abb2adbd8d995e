"""WebShop's text mode, for `--game "bridge:python3 bridge/webshop_adapter.py CHECKOUT"`."""

import argparse
import itertools
import random
import sys
from pathlib import Path

from protocol import Episode, Play, Reset, State, serve

RULES = (
    "You buy what the instruction asks for in an online shop. Search, open a product, choose its "
    "options, then buy it. If you fail, the same task starts again, and you keep only your notes."
)


def load(checkout: Path, products: int | None, human: bool, steps: int) -> tuple[str, Play]:
    """Starts WebShop. Returns the game's name and the function that plays an episode."""
    sys.path.insert(0, str(checkout.resolve()))
    from web_agent_site.envs import WebAgentTextEnv

    # WebShop draws its prices and price limits from Python's global RNG.
    random.seed(0)
    server = WebAgentTextEnv("text", num_products=products, human_goals=human).server
    # The goals are split as in WebShop's own baselines.
    goals = range(len(server.goals))
    splits = {"test": goals[:500], "validation": goals[500:1500], "train": goals[1500:]}
    sessions = itertools.count()

    def play(reset: Reset) -> Episode:
        goals = splits.get(reset.split)
        if not goals:
            raise ValueError(f"this WebShop has no goals of the {reset.split} split")
        # Episodes of one goal run side by side, and would otherwise share a session.
        env = WebAgentTextEnv("text", server=server, session_prefix=f"{next(sessions)}-")
        del server.user_sessions[env.session]
        text, _ = env.reset(session=goals[reset.task % len(goals)])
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
        del server.user_sessions[env.session]
        yield State(text, reward=reward, done=True, won=reward == 1)

    return "webshop", play


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "checkout", type=Path, help="a checkout of WebShop in which setup.sh has run"
    )
    parser.add_argument(
        "--products",
        type=int,
        choices=[100, 1000, 100000],
        help="how many products to load (default: all)",
    )
    parser.add_argument("--human", action="store_true", help="use the goals that people wrote")
    parser.add_argument(
        "--steps",
        type=int,
        default=12,
        help="the most steps in an episode (default: 12, as in the paper)",
    )
    args = parser.parse_args()
    serve(
        lambda: load(args.checkout, args.products, args.human, max(args.steps, 1)),
        solo=True,
        rules=RULES,
    )
