"""One small game, as a class and as a generator. As a script, it serves the class to `mage`."""

import random

from mage_bridge import Game, State, game, serve

DOORS = ["left", "right"]
OPPONENTS = {"lefty": "Hides it on the left", "righty": "Hides it on the right", "coin": "Tosses"}
TINY = {
    "warm_start": {"steps": 6, "meta_episodes": 2},
    "mage": {"updates": 3, "groups": 2, "group_size": 2, "validation_trials": 4},
    "model.layers": 1,
}


def hiding_place(reset):
    toss = random.Random(reset.opponent).choice(DOORS)
    return {"lefty": "left", "righty": "right"}.get(reset.opponent_name, toss)


def outcome(is_found, visits):
    return State(f"{'Gold' if is_found else 'Dust'} on visit {visits}.", [], is_found, done=True)


class Doors(Game):
    opponents = OPPONENTS
    held_out = ["coin"]
    unit = "finds"
    playable = True

    def __init__(self):
        self.visits = 0

    def reset(self, reset):
        self.visits += 1
        assert self.visits == reset.episode + 1
        if reset.person:
            self.gold = None
            return State("Two ", DOORS, opponent_turn=True, opponent_text="Hide the gold.")
        self.gold = hiding_place(reset)
        return State("Two doors.", DOORS)

    def step(self, action):
        if self.gold is None:
            self.gold = action
            return State("doors.", DOORS)
        state = outcome(action == self.gold, self.visits)
        state.opponent_text = f"The agent opens the {action} door."
        return state

    def bounds(self, opponents, seats):
        left, right, coin = (opponents.get(name, 0) for name in OPPONENTS)
        return max(left, right) + coin / 2, left + right + coin / 2


@game(opponents=OPPONENTS, held_out=["coin"])
def doors(reset):
    reset.shared["visits"] = reset.shared.get("visits", 0) + 1
    action = yield State("Two doors.", DOORS)
    yield outcome(action == hiding_place(reset), reset.shared["visits"])


if __name__ == "__main__":
    serve(Doors)
