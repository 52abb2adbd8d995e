"""`from_pettingzoo`, against the rules of its games and the same environments stepped directly."""

import random
from collections import Counter

import pettingzoo
import pytest
from driver import column, drive, first
from gymnasium import spaces
from pettingzoo.classic.rps import rps
from pettingzoo.classic.tictactoe import tictactoe

from mage_bridge import GameError, from_pettingzoo

THROWS = ["rock", "paper", "scissors"]


class Race(pettingzoo.ParallelEnv):
    """Each runner is paid its action plus the seed, and runner `n` stops after `n + 1` steps."""

    possible_agents = [0, 1, 2]

    def __init__(self, space=None):
        self.space = spaces.Discrete(2, start=1) if space is None else space

    def action_space(self, agent):
        return self.space

    def reset(self, seed=None, options=None):
        self.agents, self.steps, self.bonus = [0, 1, 2], 0, seed
        return dict.fromkeys(self.agents, 0), {1: {"action_mask": [0, 1]}}

    def step(self, actions):
        assert list(actions) == self.agents
        self.steps += 1
        rewards = {runner: action + self.bonus for runner, action in actions.items()}
        ended = {runner: runner + 1 == self.steps for runner in actions}
        self.agents = [runner for runner in actions if not ended[runner]]
        return dict.fromkeys(actions, self.steps), rewards, ended, {}, {}


@pytest.mark.parametrize("seat", [0, 1])
@pytest.mark.parametrize(
    "env, settings",
    [
        ("classic/rps-v2", {"max_cycles": 3}),
        (rps.__name__, {"max_cycles": 3}),
        (rps, {"max_cycles": 3}),
        (rps.parallel_env, {"max_cycles": 3}),
        (rps.env(max_cycles=3), {}),
        (rps.parallel_env(max_cycles=3), {}),
        (rps.env, {"max_steps": 3}),
        (rps.parallel_env, {"max_steps": 3}),
    ],
)
def test_each_throw_against_rock_pays_what_the_rules_say(env, settings, seat):
    game = from_pettingzoo(
        env,
        opponents={"rock": lambda turn: 0},
        actions=THROWS,
        describe=lambda seen: [*THROWS, "nothing"][seen],
        **settings,
    )
    driver, throws = drive(game), iter(["scissors", "rock", "paper"])
    assert driver.hello["name"] == "pettingzoo/rps_v2"
    states = driver.play(lambda _: next(throws), seat=seat, opponent_name="rock")
    assert column(states, "reward") == [0, -1, 0, 1]
    assert column(states, "text") == ["nothing", "rock", "rock", "rock"]


@pytest.mark.parametrize("seed", range(8))
def test_tictactoe_equals_the_environment_s_own(seed):
    game = from_pettingzoo(
        tictactoe,
        opponents={"any": lambda turn: turn.rng.choice(turn.legal)},
        describe=lambda seen: str(seen["observation"].tolist()),
    )
    states = drive(game).play(random.Random(99).choice, seat=seed % 2, opponent=seed)
    env, expected = tictactoe.env(), []
    env.reset()
    me = env.possible_agents[seed % 2]
    mine, theirs = random.Random(99), random.Random(seed)
    for player in env.agent_iter():
        seen, reward, terminated, _, _ = env.last()
        free = [] if terminated else [cell for cell in range(9) if seen["action_mask"][cell]]
        if player == me:
            expected.append((str(seen["observation"].tolist()), list(map(str, free)), reward))
        env.step((mine if player == me else theirs).choice(free) if free else None)
    assert [(state["text"], state["legal"], state["reward"]) for state in states] == expected


def test_players_of_a_parallel_game_may_leave_one_by_one():
    def play(seat=0, **settings):
        return drive(from_pettingzoo(Race, **settings)).play(first, seat=seat, chance=10)

    assert column(play(), "reward") == [0, 11]
    assert column(play(seat=1), "reward") == [0, 12, 11]
    assert column(play(seat=1, masks=False), "reward") == [0, 11, 11]
    assert column(play(agent=2), "text") == ["0", "1", "2", "3"]
    assert drive(from_pettingzoo(Race)).hello["playable"] is False


def test_habits_last_through_a_task_and_random_has_none():
    driver = drive(from_pettingzoo(rps, max_cycles=300))
    assert column(driver.hello["opponents"], "name") == ["random", "habits"]

    def shares(name, task, seed):
        states = driver.play(first, opponent_name=name, task=task, opponent=seed)
        counts = Counter(column(states[1:], "text"))
        return [counts[throw] / 300 for throw in "012"]

    assert shares("random", 1, 0) == pytest.approx([1 / 3] * 3, abs=0.1)
    for task, seed in [(1, 0), (1, 1), (2, 0)]:
        rng = random.Random(task)
        weights = [rng.expovariate(1) for _ in range(3)]
        expected = [weight / sum(weights) for weight in weights]
        assert shares("habits", task, seed) == pytest.approx(expected, abs=0.1)


def test_a_policy_remembers_through_its_meta_episode_only():
    def cycle(turn):
        """Throws each in turn."""
        turn.reset.shared["throws"] = turn.reset.shared.get("throws", -1) + 1
        return turn.reset.shared["throws"] % 3

    opponents = {"noise": "random", "cycle": cycle}
    driver = drive(from_pettingzoo(rps, opponents=opponents, held_out=["cycle"], max_cycles=1))
    entry = {"name": "cycle", "about": "Throws each in turn.", "held_out": True}
    assert driver.hello["opponents"][1] == entry
    ends = [driver.play(first, meta=meta, opponent_name="cycle")[-1] for meta in (0, 0, 1, 0)]
    assert column(ends, "text") == ["0", "1", "0", "2"]


@pytest.mark.parametrize("make", [rps.env, rps.parallel_env])
def test_a_person_throws_without_seeing_the_agent_s_throw(make):
    driver = drive(from_pettingzoo(make, actions=THROWS, max_cycles=1))
    assert driver.hello["playable"]
    theirs = driver.step(driver.reset(person=True), "paper")
    assert (theirs["opponent_turn"], theirs["opponent_text"], theirs["text"]) == (True, "3", "")
    end = driver.step(theirs, "scissors")
    assert (end["done"], end["reward"], end["text"], end["opponent_text"]) == (True, -1, "2", "1")


def test_an_illegal_move_of_a_policy_is_named():
    driver = drive(from_pettingzoo(tictactoe, opponents={"centre": lambda turn: 4}))
    with pytest.raises(GameError, match="the opponent 'centre' chose 4; it must choose one of"):
        driver.step(driver.reset(), "4")


@pytest.mark.parametrize(
    "env, settings, message",
    [
        (Race, {"space": spaces.Box(0, 1)}, "are continuous"),
        ("classic/snap-v0", {}, "no environment 'classic/snap-v0'"),
        ("snap", {}, "no environment 'snap'"),
        (random, {}, "is not a PettingZoo id"),
        (dict, {}, "must give an AECEnv or a ParallelEnv"),
        (rps, {"agent": "me"}, "one of .'player_0', 'player_1'"),
        (rps, {"opponents": ["minimax"]}, "'minimax'.*one of random, habits"),
        (rps, {"opponents": {}}, "one or more names"),
        (rps, {"opponents": "random"}, "one or more names"),
        (rps, {"held_out": ["rock"]}, "some of random, habits"),
    ],
)
def test_a_mistake_is_refused_by_the_call_itself(env, settings, message):
    with pytest.raises(GameError, match=message):
        from_pettingzoo(env, **settings)
