"""A stand-in for TextWorld, whose environments open by saying in which order they were started."""

import itertools
import json
from pathlib import Path

EnvInfos = dict
_numbers = itertools.count(1)


class Environment:
    def __init__(self):
        self.number = next(_numbers)

    def load(self, path):
        self.chore = json.loads(Path(path).read_text())["chore"]

    def reset(self):
        return {"feedback": f"{self.number}: {self.chore}", "admissible_commands": [self.chore]}

    def step(self, command):
        return {"feedback": "Done.", "won": command == self.chore}, 0, True


def start(path, infos, wrappers):
    env = Environment()
    env.load(path)
    return env
