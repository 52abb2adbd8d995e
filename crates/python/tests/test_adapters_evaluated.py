"""The adapters' games under the real evaluator."""

import gymnasium as gym
import pytest

import mage_rl


def test_random_play_scores_its_exact_value_against_a_named_policy():
    game = mage_rl.from_openspiel("kuhn_poker", opponents={"passes": lambda turn: 0})
    report = mage_rl.evaluate(game, scripted="random", seat="first", trials=1000)
    # A bet takes the pot, and a check leads to a showdown, which is even.
    for episode in report["episodes"]:
        assert episode["mean"] == pytest.approx(0.5, abs=0.1)


def test_a_retry_of_a_gymnasium_episode_repeats_its_deal():
    # With one action the agent has no choice, so each episode ends as the first did.
    def always_stick():
        env = gym.make("Blackjack-v1")
        env.action_space = gym.spaces.Discrete(1)
        return env

    report = mage_rl.evaluate(mage_rl.from_gymnasium(always_stick), scripted="random", trials=100)
    wins = [episode["win_rate"] for episode in report["episodes"]]
    assert report["protocol"] == "retry"
    assert wins[0] > 0.2 and wins[1:] == [0, 0]
