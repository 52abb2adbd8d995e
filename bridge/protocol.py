"""The game's side of the bridge to `mage`. docs/bridge.md describes the protocol."""

import json
import os
import sys
import traceback
from collections.abc import Callable, Generator
from dataclasses import asdict, dataclass, field
from typing import Any

PROTOCOL = 1


@dataclass
class Reset:
    """Starts an episode. `task`, `chance` and `opponent` are seeds, and `seat` counts from 0.

    The episodes of a meta-episode share `task`, so draw from it whatever has to stay the same.
    """

    task: int
    split: str
    seat: int
    chance: int
    opponent: int


@dataclass
class State:
    """What the agent sees after a step, its legal actions, and the reward for that step."""

    text: str
    legal: list[str] = field(default_factory=list)
    reward: float = 0.0
    done: bool = False
    won: bool | None = None


# An episode is a generator that yields each state and receives the agent's action. `serve` closes
# it after a state that is done.
Episode = Generator[State, str, None]
Play = Callable[[Reset], Episode]


def serve(load: Callable[[], tuple[str, Play]], *, solo: bool, rules: str | None = None) -> None:
    """Answers the requests on standard input until it ends.

    `load` returns the game's name and the function that plays an episode. `solo` says that the
    agent has no opponent, and `rules` is the system prompt for a chat model.
    """
    # Standard output is reserved for replies, so redirect whatever Python or C libraries print.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    games: list[Play] = []
    episodes: dict[int, Episode] = {}

    def answer(request: dict[str, Any]) -> dict[str, Any]:
        if request["op"] == "hello":
            name, play = load()
            games.append(play)
            return {"protocol": PROTOCOL, "name": name, "solo": solo, "rules": rules}
        if request["op"] == "reset":
            reset = Reset(**{key: request[key] for key in Reset.__annotations__})
            episodes[request["id"]] = games[0](reset)
            state = next(episodes[request["id"]])
        else:
            state = episodes[request["id"]].send(request["action"])
        if state.done:
            episodes.pop(request["id"]).close()
        return asdict(state)

    for line in sys.stdin.buffer:
        try:
            reply = answer(json.loads(line))
        except Exception as error:
            if not isinstance(error, ImportError | ValueError):
                traceback.print_exc()
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), file=replies, flush=True)
