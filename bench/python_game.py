"""Measures what a step of a Python game costs beyond its own code. It needs the `mage-rl` wheel.

A script plays at random, so the time is all the bridge's and the meta-episode's own.
"""

import statistics
import time

import mage_rl

STEPS, EPISODES, TRIALS, REPEATS = 10, 3, 2000, 7
ACTIONS = ["north", "south", "east", "west"]


class Walk(mage_rl.Game):
    def reset(self, reset: mage_rl.Reset) -> mage_rl.State:
        self.left = STEPS
        return mage_rl.State("You stand in a field.", ACTIONS)

    def step(self, action: str) -> mage_rl.State:
        self.left -= 1
        return mage_rl.State(f"You walk {action}.", ACTIONS, 0.1, done=self.left == 0)


def play_alone() -> None:
    reset = mage_rl.Reset(0, "test", 0, 0, 0)
    for _ in range(TRIALS):
        game = Walk()
        for _ in range(EPISODES):
            state = game.reset(reset)
            while not state.done:
                state = game.step(state.legal[0])


def microseconds_per_step() -> float:
    started = time.perf_counter()
    play_alone()
    alone = time.perf_counter()
    mage_rl.evaluate(Walk, scripted="random", episodes=EPISODES, trials=TRIALS, progress=False)
    extra = (time.perf_counter() - alone) - (alone - started)
    # A reset is not counted as a step, so its cost is shared among the steps.
    return extra / (TRIALS * EPISODES * STEPS) * 1e6


if __name__ == "__main__":
    costs = [microseconds_per_step() for _ in range(REPEATS)]
    mean, error = statistics.mean(costs), statistics.stdev(costs) / REPEATS**0.5
    print(f"{mean:.1f} ± {error:.1f} µs a step beyond the game's own code ({REPEATS} runs)")
