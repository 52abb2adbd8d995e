"""The child's side of the bridge. docs/bridge.md has the protocol."""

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
    task: int
    split: str
    seat: int
    chance: int
    opponent: int


@dataclass
class State:
    text: str
    legal: list[str] = field(default_factory=list)
    reward: float = 0.0
    done: bool = False
    won: bool | None = None


# It yields each state and is sent the action. It is closed after a state that is done.
Episode = Generator[State, str, None]
Play = Callable[[Reset], Episode]


def serve(load: Callable[[], tuple[str, Play]], *, solo: bool, rules: str | None = None) -> None:
    """Answers until the input ends. `load` gives the game's name and the way to play it."""
    # Whatever a library prints, from Python or from C, goes to standard error.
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
