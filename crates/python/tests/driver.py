"""Plays a game through the protocol as `mage` does, in this process or in a child."""

import itertools
import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import mage_bridge
from mage_bridge.host import Host

PACKAGE = Path(mage_bridge.__file__).parent
SCRIPTS = Path(__file__).parents[3] / "bridge"


class Driver:
    """Sends requests to `answer`, and checks each state against the protocol's limits."""

    def __init__(self, answer, protocols=(1, 2)):
        self._answer = answer
        self._ids = itertools.count()
        self._steps = {}
        self.hello = answer({"op": "hello", "protocol": 1, "protocols": list(protocols)})

    def reset(self, **fields):
        """Starts an episode, in a new meta-episode unless `meta` is given."""
        episode = next(self._ids)
        self._steps[episode] = 0
        seeds = {"task": 0, "split": "train", "seat": 0, "chance": 0, "opponent": 0}
        return self._ask({"op": "reset", "id": episode, "meta": 1000 + episode, **seeds, **fields})

    def step(self, state, action):
        self._steps[state["id"]] += 1
        return self._ask({"op": "step", "id": state["id"], "action": action})

    def play(self, choose, limit=None, **fields):
        """The states of an episode, or its first `limit`. `choose` picks from the legal actions."""
        states = [self.reset(**fields)]
        while not states[-1]["done"] and len(states) != limit:
            states.append(self.step(states[-1], choose(states[-1]["legal"])))
        return states

    def _ask(self, request):
        state = json.loads(json.dumps(self._answer(request)))
        if "error" not in state and not state["done"]:
            legal = state["legal"]
            assert self._steps[request["id"]] < 1000
            assert 1 <= len(legal) == len(set(legal)) <= 1000
            assert not any("\n" in action for action in legal)
        return {**state, "id": request["id"]}


def drive(game):
    return Driver(Host(game).answer)


@contextmanager
def spawn(*command, protocols=(1, 2), path=(), cwd=None):
    """Drives a program. `path` is the whole of its PYTHONPATH."""
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, path))}
    env["PYTHONDONTWRITEBYTECODE"] = "1"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=env, cwd=cwd, text=True, **pipes) as child:

        def answer(request):
            print(json.dumps(request), file=child.stdin, flush=True)
            return json.loads(child.stdout.readline())

        yield Driver(answer, protocols)
    assert child.returncode == 0


def first(legal):
    return legal[0]


def column(states, key):
    return [state[key] for state in states]
