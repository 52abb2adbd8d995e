"""`from_gymnasium`, against the same environments stepped directly."""

import random
import threading

import gymnasium as gym
import numpy as np
import pytest
from driver import column, drive, first
from gymnasium import spaces
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

from mage_bridge import GameError, from_gymnasium


class Echo(gym.Env):
    """Never ends. It pays 1 a step, always shows `observation`, and keeps what it is sent."""

    def __init__(self, action_space=None, observation=0, info=None, log=None):
        self.action_space = spaces.Discrete(2) if action_space is None else action_space
        self.observation, self.info = observation, info or {}
        self.log = [] if log is None else log

    def reset(self, *, seed=None, options=None):
        return self.observation, self.info

    def step(self, action):
        assert self.action_space.contains(action)
        self.log.append(action)
        return self.observation, np.float32(1), False, False, self.info

    def close(self):
        self.log.append("closed")


@pytest.mark.parametrize("name", ["FrozenLake-v1", "Blackjack-v1", "Taxi", "CartPole-v1"])
@pytest.mark.filterwarnings("ignore:.*latest versioned")
def test_interleaved_episodes_equal_the_environment_s_own(name):
    driver, rng = drive(from_gymnasium(name)), random.Random(0)
    envs = [gym.make(name) for _ in range(4)]
    live = [
        (env, driver.reset(chance=seed), *env.reset(seed=seed)) for seed, env in enumerate(envs)
    ]
    while live:
        env, state, observation, info = live.pop(0)
        shown = [float(word) for word in state["text"].split()]
        assert shown == pytest.approx(np.ravel(observation), rel=5e-3)
        if state["done"]:
            continue
        mask = info.get("action_mask", np.ones(env.action_space.n))
        assert state["legal"] == [str(action) for action in np.flatnonzero(mask)]
        action = rng.choice(state["legal"])
        observation, reward, terminated, truncated, info = env.step(int(action))
        state = driver.step(state, action)
        assert (state["reward"], state["done"]) == (reward, terminated or truncated)
        live.append((env, state, observation, info))


def test_a_lake_is_crossed_with_named_actions_and_described_cells():
    lake = from_gymnasium(
        "FrozenLake-v1",
        is_slippery=False,
        actions=["left", "down", "right", "up"],
        describe=lambda cell: f"row {cell // 4}, column {cell % 4}",
    )
    driver, path = drive(lake), iter("down down right down right right".split())
    assert (driver.hello["name"], driver.hello["solo"]) == ("gymnasium/FrozenLake-v1", True)
    states = driver.play(lambda _: next(path))
    assert column(states, "reward") == [0, 0, 0, 0, 0, 0, 1]
    assert (states[-1]["text"], states[-1]["won"]) == ("row 3, column 3", True)


def test_a_function_of_the_reset_hides_a_map_for_each_task():
    def make(reset, size):
        desc = generate_random_map(size, p=0.6, seed=reset.task)
        return gym.make("FrozenLake-v1", desc=desc, is_slippery=False)

    driver = drive(from_gymnasium(make, size=4, max_steps=5))
    ends = set()
    for task in range(12):
        hole = generate_random_map(4, p=0.6, seed=task)[0].find("H")
        end = driver.play(lambda _: "2", task=task, chance=99)[-1]["text"]
        assert end == str(hole if hole > 0 else 3)
        ends.add(end)
    assert len(ends) == 3


def test_an_environment_lasts_through_its_meta_episode_and_is_then_closed():
    logs = []

    def make():
        logs.append([])
        return Echo(log=logs[-1])

    driver = drive(from_gymnasium(make, max_steps=1))
    driver.play(lambda _: "0", meta=0)
    driver.play(lambda _: "1", meta=1)
    driver.play(lambda _: "1", meta=0, episode=1)
    driver.reset(meta=2, closed=[0])
    assert logs == [["closed"], [0, 1, "closed"], [1], []]


def test_an_instance_is_copied_and_left_alone():
    env = Echo()
    driver = drive(from_gymnasium(env, max_steps=2))
    env.observation = 7
    assert column(driver.play(first), "text") == ["0", "0", "0"]
    assert (env.log, driver.hello["name"]) == ([], "gymnasium/Echo")


@pytest.mark.parametrize("settings, steps", [({}, 1000), ({"max_steps": 3}, 3)])
def test_an_endless_episode_is_truncated_and_loses_no_reward(settings, steps):
    states = drive(from_gymnasium(Echo, **settings)).play(first)
    assert column(states, "reward") == [0] + [1] * steps


def test_success_is_the_environment_s_own_unless_won_is_given():
    def won(*arguments, **settings):
        return drive(from_gymnasium(*arguments, max_steps=5, **settings)).play(first)[-1]["won"]

    assert won("CartPole-v1") is False
    assert won("CartPole-v1", won=lambda reward, terminated, _: reward == 5 and not terminated)
    assert won(Echo, info={"is_success": 0.0}) is False
    assert won(Echo) is None


@pytest.mark.parametrize(
    "observation, text",
    [
        (np.int64(-3), "-3"),
        ((14, 10, True), "14 10 1"),
        (np.float32([0.012345, -0.0, 1234.5678, 2.5, np.inf]), "0.0123 0 1235 2.5 inf"),
        (np.eye(2, dtype=np.uint8), "[1 0] [0 1]"),
        ({"at": np.array([1, 2]), "bag": {"keys": 0}}, "at: [1 2], bag: (keys: 0)"),
        ("Go north.\nOr not.", "Go north.\nOr not."),
        ({"observation": (1, 2), "action_mask": [1, 1]}, "1 2"),
    ],
)
def test_the_default_text(observation, text):
    assert drive(from_gymnasium(Echo, observation=observation)).reset()["text"] == text


@pytest.mark.parametrize(
    "space, legal, last",
    [
        (spaces.Discrete(3, start=-1), ["-1", "0", "1"], 1),
        (spaces.MultiDiscrete([2, 2], start=[0, 5]), ["0 5", "0 6", "1 5", "1 6"], [1, 6]),
        (spaces.MultiBinary(2), ["0 0", "0 1", "1 0", "1 1"], [1, 1]),
        (spaces.Box(1, 2, (1,), np.int32), ["1", "2"], [2]),
        (spaces.Tuple([spaces.Discrete(1), spaces.Discrete(2)]), ["0 0", "0 1"], (0, 1)),
        (spaces.Dict(turn=spaces.Discrete(2)), ["turn: 0", "turn: 1"], {"turn": 1}),
    ],
)
def test_every_discrete_space_is_listed(space, legal, last):
    log = []
    driver = drive(from_gymnasium(lambda: Echo(space, log=log), max_steps=1))
    assert driver.play(lambda legal: legal[-1])[0]["legal"] == legal
    np.testing.assert_equal(log[-1], last)


def test_masks_count_from_the_start_of_the_space_and_can_be_ignored():
    class Masked(Echo):
        def action_masks(self):
            return [False, True, True]

    def legal(env, **settings):
        return drive(from_gymnasium(env, **settings)).reset()["legal"]

    space = spaces.Discrete(3, start=5)
    assert legal(Echo(space, info={"action_mask": np.int8([1, 0, 1])})) == ["5", "7"]
    assert legal(gym.Wrapper(Masked(space))) == ["6", "7"]
    assert legal(Masked(space), masks=False) == ["5", "6", "7"]


def test_over_a_thousand_actions_are_chosen_in_two_steps():
    log = []
    driver = drive(from_gymnasium(lambda: Echo(spaces.Discrete(2500), log=log)))
    ranges = driver.reset()
    assert (ranges["legal"][0], len(ranges["legal"])) == ("0 to 49", 50)
    assert driver.step(driver.step(ranges, "1200 to 1249"), "1234")["reward"] == 1
    assert log[-1] == 1234
    assert sum(column(driver.play(first), "reward")) == 500


@pytest.mark.parametrize(
    "env, settings, message",
    [
        ("Pendulum-v1", {}, "are continuous"),
        (Echo(spaces.Tuple([spaces.Discrete(2), spaces.Box(0, 1)])), {}, "are continuous"),
        (Echo(spaces.Text(5)), {}, "are not discrete"),
        (Echo(spaces.MultiBinary(64)), {}, "over 100000 actions"),
        ("FrozenLak-v1", {}, "Did you mean: `FrozenLake`"),
        (3, {}, "3 is not a Gymnasium id"),
        (lambda: None, {}, "gave None; it must give a gymnasium.Env"),
        (Echo(observation=np.zeros((84, 84))), {}, "7056 values.*describe="),
        (Echo(observation=object()), {}, "no default text.*describe="),
        (Echo(observation=threading.Lock()), {}, "cannot be copied.*pass a function"),
        (Echo(info={"action_mask": [1]}), {}, "one flag for each of the 2 actions"),
        (Echo(info={"action_mask": [0, 0]}), {}, "allows no action"),
        (Echo(), {"size": 3}, "size cannot be set"),
        (Echo, {"describe": lambda _: None}, "describe gave None"),
        (Echo, {"actions": ["a"]}, "a list of 2 names"),
        (Echo, {"actions": "ab"}, "a list of 2 names"),
        (Echo, {"actions": ["a", "a"]}, "'a' 2 times"),
        (Echo, {"actions": ["a", "b\n"]}, "one line"),
        (Echo, {"actions": ["a", "b["]}, "does not end with"),
        (Echo, {"max_steps": 1001}, "from 1 to 1000"),
    ],
)
def test_a_mistake_is_refused_by_the_call_itself(env, settings, message):
    with pytest.raises(GameError, match=message):
        from_gymnasium(env, **settings)
