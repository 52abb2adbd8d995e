"""Five small games whose floors and ceilings are known. Each tests one way of using a memory.

Play one with `--game "bridge:python3 bridge/puzzles.py NAME"`.
"""

import argparse
import random
from dataclasses import dataclass
from math import comb

from protocol import Episode, Play, Reset, State, serve

EPISODES = 3

ANIMALS = ["owl", "fox", "hare", "toad"]
FOODS = ["seeds", "berries", "clover", "worms"]
LOCKERS = 12
TRIES = 4
SUSPECTS = ["cook", "maid", "groom", "vicar", "doctor"]
FIELDS = ["north", "south", "east", "west", "upper", "lower"]
SURVEY_COST = 0.5
BELLS = ["low", "middle", "high"]
TUNE = 4


def feeding(reset: Reset) -> Episode:
    """A hidden mapping. Each animal likes one food, and comes once an episode in a new order."""
    rng = random.Random(reset.task)
    likes = {animal: rng.choice(FOODS) for animal in ANIMALS}
    text, reward = "", 0.0
    for animal in random.Random(reset.chance).sample(ANIMALS, len(ANIMALS)):
        food = yield State(f"{text}The {animal} comes.", FOODS, reward)
        reward = (food == likes[animal]) / len(ANIMALS)
        text = "It eats. " if reward else f"It wanted {likes[animal]}. "
    yield State(f"{text}Night falls.", reward=reward, done=True)


def lockers(reset: Reset) -> Episode:
    """A search by elimination. Three episodes are just enough to open every locker.

    A player who always goes in the same order can use another player's notes as well as its own.
    """
    doors = [f"open locker {number}" for number in range(1, LOCKERS + 1)]
    right, text = random.Random(reset.task).choice(doors), "My coat is in a locker."
    for _ in range(TRIES):
        if (yield State(text, doors)) == right:
            yield State("There it is.", reward=1.0, done=True)
        text = "Not in here."
    yield State(f"{text} The bell rings.", done=True)


def alibis(reset: Reset) -> Episode:
    """A search by elimination that only the player's own notes can finish.

    The innocent suspects were in pairs, so each wrong accusation clears two of them.
    """
    thief, *innocent = random.Random(reset.task).sample(SUSPECTS, len(SUSPECTS))
    action = yield State("The pearls are gone.", [f"accuse the {it}" for it in SUSPECTS])
    accused = action.removeprefix("accuse the ")
    if accused == thief:
        yield State("A confession!", reward=1.0, done=True)
    companion = innocent[innocent.index(accused) ^ 1]
    yield State(f"The {companion} was with them all night.", done=True)


def wells(reset: Reset) -> Episode:
    """A probe that costs now and pays later. A survey takes the whole episode."""
    wet = random.Random(reset.task).choice(FIELDS)
    digs = [f"dig the {field} field" for field in FIELDS]
    action = yield State("The farm needs water.", [*digs, "pay for a survey"])
    if action not in digs:
        yield State(f"The water is under the {wet} field.", reward=-SURVEY_COST, done=True)
    is_wet = action == digs[FIELDS.index(wet)]
    yield State("Water!" if is_wet else "Only dust.", reward=float(is_wet), done=True)


def bells(reset: Reset) -> Episode:
    """A sequence. The first wrong bell ends the episode, and reveals the right one."""
    rng = random.Random(reset.task)
    text, reward = "The tune begins.", 0.0
    for bell in [rng.choice(BELLS) for _ in range(TUNE)]:
        if (yield State(text, [f"ring {it}" for it in BELLS], reward)) != f"ring {bell}":
            yield State(f"A clang. The {bell} bell was due.", done=True)
        text, reward = "It rings true.", 1 / TUNE
    yield State("The tune is whole.", reward=reward, done=True)


def share_of_tune(mistakes: int) -> float:
    """The expected share of the tune that a player rings after being corrected `mistakes` times."""
    right = 1 / len(BELLS)
    return sum(
        comb(length, wrong) * (1 - right) ** wrong * right ** (length - wrong) / TUNE
        for length in range(1, TUNE + 1)
        for wrong in range(min(mistakes, length) + 1)
    )


@dataclass
class Puzzle:
    """A game with its floor and ceiling: the best scores with no memory and with a perfect one.

    The score is Pass@3 in a solo puzzle, and otherwise the third episode's reward.
    """

    play: Play
    floor: float
    ceiling: float
    solo: bool = False


PUZZLES = {
    "feeding": Puzzle(feeding, 1 / len(FOODS), 1.0),
    "lockers": Puzzle(lockers, 1 - (1 - TRIES / LOCKERS) ** EPISODES, 1.0, solo=True),
    "alibis": Puzzle(alibis, 1 - (1 - 1 / len(SUSPECTS)) ** EPISODES, 1.0, solo=True),
    "wells": Puzzle(wells, 1 / len(FIELDS), 1.0),
    "bells": Puzzle(bells, share_of_tune(0), share_of_tune(EPISODES - 1)),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=PUZZLES)
    name = parser.parse_args().name
    serve(lambda: (name, PUZZLES[name].play), solo=PUZZLES[name].solo)
