"""Runs the real ALFWorld, to check and to time the native simulator against it.

It needs `pip install alfworld`, and the games in the folder that ALFWORLD_DATA names.
docs/benchmarks-alfworld.md has the commands.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import alfworld.info
import textworld
from alfworld.agents.environment.alfred_tw_env import AlfredDemangler

sys.path.insert(0, str(Path(__file__).parents[1] / "crates/python/python"))
from mage_bridge.adapters.alfworld import cache_parsers, is_playable

RANDOM_STEPS = 25
MAX_SOLVING_STEPS = 20
TREATMENTS = {
    "clean": ("isclean", "sinkbasin"),
    "heat": ("ishot", "microwave"),
    "cool": ("iscool", "fridge"),
}


def random_command(state: Any, rng: random.Random) -> str:
    """Draws a verb first, so that the many `go to` commands do not crowd out the others."""
    commands: list[str] = state["admissible_commands"]
    if rng.random() < 0.03:
        return "go to the moon"
    verbs = sorted({command.split()[0] for command in commands})
    idle = ("look", "inventory", "help", "examine", "close")
    verb = rng.choices(verbs, [1 if verb in idle else 3 for verb in verbs])[0]
    return rng.choice([command for command in commands if command.split()[0] == verb])


def solving_command(state: Any, game: Path) -> str:
    """The next command of a player who sees the simulator's facts."""
    chore, wanted, _, target, _ = game.parents[1].name.lower().split("-")
    names = state["_entity_infos"]
    facts = {(it.name, *(names[var.name].name for var in it.arguments)) for it in state["_facts"]}
    inside = sorted(fact[1:] for fact in facts if fact[0] == "inreceptacle")
    held = next((fact[2] for fact in facts if fact[0] == "holds"), None)
    commands: list[str] = state["admissible_commands"]

    def first(*options: str) -> str:
        return next((option for option in options if option in commands), "look")

    def at(place: str, *options: str) -> str:
        return first(*options, f"open {place}", f"go to {place}")

    def put(place: str) -> str:
        return at(place, f"put {held} in/on {place}", f"move {held} to {place}")

    if held is None:
        done = f"{target} 1" if "two" in chore else None
        delivered = {thing for thing, place in inside if place == done}
        loose = [it for it in inside if it[0].split()[0] == wanted and it[0] not in delivered]
        return at(loose[0][1], "take {} from {}".format(*loose[0])) if loose else "look"
    if held.split()[0] != wanted:
        kinds = {
            fact[1].strip()
            for fact in facts
            if fact[0] == "cancontain" and fact[2].strip() == held.split()[0] + "type"
        }
        places = sorted(
            it[1] for it in facts if it[0] == "receptacletype" and it[2].strip() in kinds
        )
        return put(places[0]) if places else "look"
    if chore.startswith("look"):
        lamp, place = next(it for it in inside if it[0].split()[0] == target)
        return at(place, f"use {lamp}")
    verb = chore.split("_")[1]
    if verb in TREATMENTS and (TREATMENTS[verb][0], held) not in facts:
        appliance = f"{TREATMENTS[verb][1]} 1"
        return at(appliance, f"{verb} {held} with {appliance}")
    return put(f"{target} 1")


def play(env: Any, game: Path, random_steps: int, rng: random.Random) -> dict[str, Any]:
    """Plays at random, and then solves the game from where that left it."""
    state, commands, states = env.reset(), list[str](), []
    while True:
        states.append([state["feedback"], state["admissible_commands"], bool(state["won"])])
        if state["won"] or len(commands) == random_steps + MAX_SOLVING_STEPS:
            return {"commands": commands, "digest": digest(states), "states": states}
        is_random = len(commands) < random_steps
        commands.append(random_command(state, rng) if is_random else solving_command(state, game))
        state, _, _ = env.step(commands[-1])


def digest(states: list[Any]) -> str:
    """The 64-bit FNV-1a hash of the states, as compact JSON."""
    value = 0xCBF29CE484222325
    for byte in json.dumps(states, separators=(",", ":")).encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return f"{value:016x}"


def later_wording(data: dict[str, Any]) -> dict[str, str]:
    """The rules and wording of the installed ALFWorld, with this game's task."""
    task = data["grammar"].split("Your task is to: ")[1].split('."')[0]
    grammar = Path(alfworld.info.ALFRED_TWL2_PATH).read_text(encoding="utf-8")
    domain = Path(alfworld.info.ALFRED_PDDL_PATH).read_text(encoding="utf-8")
    return {"grammar": grammar.replace("UNKNOWN GOAL", task), "pddl_domain": domain}


def traces(env: Any, root: Path, games: list[Path]) -> Iterator[dict[str, Any]]:
    """Two episodes of each game, and a third of every fifth game, in the later wording."""
    for index, game in enumerate(games):
        name = game.relative_to(root).as_posix()
        data, rng = json.loads(game.read_text(encoding="utf-8")), random.Random(name)
        env.load(data)
        for random_steps in (0, RANDOM_STEPS):
            yield {"game": name, **play(env, game, random_steps, rng)}
        if index % 5 == 0:
            replaced = later_wording(data)
            env.load({**data, **replaced})
            yield {"game": name, "replaced": replaced, **play(env, game, RANDOM_STEPS, rng)}


def steps_per_second(env: Any, games: list[Path]) -> float:
    """The speed of random play. Loading and resetting a game, which take longest, are not timed."""
    rng, steps, seconds = random.Random(0), 0, 0.0
    for game in games:
        env.load(str(game))
        state, started = env.reset(), time.process_time()
        for _ in range(10):
            state, _, _ = env.step(rng.choice(state["admissible_commands"]))
        steps, seconds = steps + 10, seconds + time.process_time() - started
    return steps / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    work = parser.add_mutually_exclusive_group(required=True)
    work.add_argument("--record", type=Path, metavar="FILE.jsonl", help="write traces to this file")
    work.add_argument("--time", metavar="MAGE", help="compare speeds with this mage command")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use every Nth game")
    parser.add_argument("--uncached", action="store_true", help="record without our parser caches")
    args = parser.parse_args()
    root = Path(os.environ.get("ALFWORLD_DATA", ""), "json_2.1.1")
    games = list(filter(is_playable, sorted(root.glob("valid_*/*/*/game.tw-pddl"))))
    if not games or args.every < 1:
        parser.error(f"{root} must hold games (set ALFWORLD_DATA), and --every be at least 1")
    games = games[:: args.every]
    if args.record and not args.uncached:
        cache_parsers()
    infos = textworld.EnvInfos(won=True, admissible_commands=True)
    env = textworld.start(str(games[0]), infos, wrappers=[AlfredDemangler])
    if args.record:
        with args.record.open("w", encoding="utf-8") as file:
            for trace in traces(env, root, games):
                print(json.dumps(trace), file=file, flush=True)
        return
    real = steps_per_second(env, games)
    report = subprocess.check_output([args.time, "bench", "--worlds", "--repeats", "3"])
    native = json.loads(report)["steps_per_second"]["alfworld"]
    print(json.dumps({"real": round(real, 1), "native": native, "ratio": round(native / real)}))


if __name__ == "__main__":
    main()
