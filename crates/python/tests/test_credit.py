"""`mage_rl.credit`, against values worked out by hand and against the trainer."""

import doctest
import json
import math
import re
import statistics

import numpy as np
import pytest
from playing import MODELS, mage, play_out
from pytest import approx

from mage_rl import InputError, credit
from mage_rl.envs import MetaEpisodeEnv

TWO_MOVES_EACH = [["a", "b", None], ["a", "b", None], ["a", "b"]]


def test_the_worked_example():
    assert credit.rewards([-1, 0, 1]) == [-1, 1, 1]
    expected = [-0.099845, -0.1051, 1.4915, 1.4915, 1.57, 0.95, 0.95, 1]
    assert credit.returns([-1, 0, 1], TWO_MOVES_EACH) == approx(expected, abs=1e-12)


def test_the_examples_in_the_docstrings():
    assert doctest.testmod(credit) == (0, 3)


@pytest.mark.parametrize(
    ("reward", "expected"),
    [
        ("differential", [1.125, 2.25, 1, 1]),
        ("cumulative", [1.375, 2.75, 3, 3]),
        ("single", [1, 2, 3, 3]),
        ("final", [3, 3, 3, 3]),
    ],
)
def test_each_kind_of_reward(reward, expected):
    steps, discounts = [[0, 1, None], [0]], {"gamma_step": 0.5, "gamma_episode": 0.25}
    assert credit.returns([2, 3], steps, reward=reward, **discounts) == expected


def test_advantages_of_a_group_whose_members_differ_in_length():
    # The totals are 1 and 0. The returns are (1) and (0, 0, 0), and only "start" is shared.
    rewards, steps = [[1], [0, 0]], [[["start"]], [["start", None], [("again", 2)]]]
    assert credit.advantages(rewards, steps) == [[1.0], [-1.0, -0.5, -0.5]]
    assert credit.advantages(rewards, steps, step_weight=0) == [[0.5], [-0.5] * 3]
    assert credit.advantages([[1]], [[["alone"]]]) == [[0.0]]


def test_round_terms_compare_each_round_with_the_same_round_of_the_group():
    round_rewards = [[[1, 0], [2, 2]], [[-1, 0], [2, 0]]]
    rounds = [[[0, 0, 1, None], [0, 1]], [[0, 1, None], [0, 1]]]
    terms = credit.round_terms(round_rewards, rounds, [1, 3])
    assert terms == [[1, 1, 0, 0, 0, 3], [-1, 0, 0, 0, -3]]


def test_arrays_and_tuples_are_read_like_lists():
    steps = np.zeros((2, 1, 1), dtype=np.int64)
    assert credit.advantages(np.array([[1], [0]], dtype=np.float32), steps) == [[1], [-1]]
    assert credit.rewards((1, 3)) == [1, 2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: credit.rewards([]), "rewards is empty"),
        (lambda: credit.rewards(1.0), "rewards is 1.0; it must be a list"),
        (lambda: credit.rewards(np.array(1.0)), "it must be a list"),
        (lambda: credit.rewards([0, math.nan]), "rewards[1] is nan; it must be a finite number"),
        (lambda: credit.rewards(["1"]), "rewards[0] is '1'"),
        (lambda: credit.rewards([10**400]), "it must be a finite number"),
        (lambda: credit.rewards([-1e308, 1e308]), "it must be a number from -1e+100 to 1e+100"),
        (lambda: credit.rewards([1], reward="best"), "choose one of: differential"),
        (lambda: credit.returns([1, 2], [["a"]]), "rewards has 2 entries and steps has 1"),
        (lambda: credit.returns([1], ["ab"]), "steps[0] is 'ab'; it must be a list"),
        (lambda: credit.returns([1], [[None, "a"]]), "steps[0] has a None"),
        (lambda: credit.returns([1], [[["a"]]]), "hashable"),
        (
            lambda: credit.returns([1], [["a"]], gamma_step=2),
            "gamma_step is 2; it must be a number",
        ),
        (lambda: credit.advantages([], []), "rewards is empty"),
        (lambda: credit.advantages([[1], []], [[["a"]], []]), "rewards[1] is empty"),
        (lambda: credit.advantages([1, 0], [["a"], ["a"]]), "rewards[0] is 1; it must be a list"),
        (lambda: credit.advantages([[1, 0]], [[["a"]]]), "rewards[0] has 2 entries and steps[0]"),
        (lambda: credit.advantages([[math.inf]], [[["a"]]]), "rewards[0][0] is inf"),
        (lambda: credit.advantages([[1]], [[["a"]]], step_weight=math.nan), "step_weight is nan"),
        (
            lambda: credit.advantages([[1e200], [0]], [[["a"]]] * 2, divide_by_std=True),
            "rewards[0][0] is 1e+200",
        ),
        (lambda: credit.round_terms([[[1, 0]]], [[[2]]], [1]), "rounds[0][0][0] is 2"),
        (lambda: credit.round_terms([[[1], [1]]], [[[0], [0]]], [1]), "each of 2 episodes"),
    ],
)
def test_bad_lists_are_refused(call, message):
    with pytest.raises(InputError, match=re.escape(message)):
        call()


def child_seed(seed, *path):
    """Follows names and indices down the trainer's tree of seeds."""

    def split_mix(z):
        z = (z + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    for part in path:
        for value in [2**64 - 1, *part.encode()] if isinstance(part, str) else [part]:
            seed = split_mix(split_mix(seed) ^ value)
    return seed


def trained_on(run):
    """For each group of a run's last update, the text and the advantage of each step.

    A checkpoint keeps them in its replay buffer, as they went into the loss.
    """
    data = (run / "checkpoint.safetensors").read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    header, body = json.loads(data[8:start]), data[start:]
    past, tokenizer = (
        json.loads(body[slice(*header[name]["data_offsets"])]) for name in ("past", "tokenizer")
    )
    words = {token: word for word, token in tokenizer["model"]["vocab"].items()}

    def decode(tokens):
        return "".join(map(words.get, tokens[1:])).replace("Ġ", " ").replace("Ċ", "\n")

    groups = past["buffer"][-1]
    return [[(decode(trace["tokens"]), value) for trace, value in group] for group in groups]


@pytest.mark.parametrize(
    ("game", "rules", "settings", "round_credit"),
    [
        ("kuhn", {"hands": 3}, {}, [0, 0, 0]),
        ("kuhn", {"hands": 3}, {"own_episode": True, "divide_by_std": True}, [1, 1, 2]),
        ("tictactoe", {"memory": "none"}, {"reward": "cumulative", "step_weight": 0.5}, [0, 0, 0]),
        ("tools", {}, {"gamma_step": 0.8, "gamma_episode": 0.9}, [0, 0, 0]),
    ],
)
def test_advantages_are_those_that_the_trainer_trains_on(
    tmp_path, game, rules, settings, round_credit
):
    size, run = 4, tmp_path / "run"
    recipe = {"warm_start.steps": 0, "aids.replay": 1, "mage.validations": 0}
    recipe |= {"mage.updates": 1, "mage.groups": 3, "mage.group_size": size}
    recipe |= {"mage.early_round_credit": round_credit[0], "mage.round_credit": round_credit[-1]}
    recipe |= {f"rules.{key}": value for key, value in rules.items()}
    recipe |= {f"credit.{key}": value for key, value in settings.items()}
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in {"game": game, **recipe}.items()]
    (tmp_path / "recipe.toml").write_text("".join(lines))
    mage("train", tmp_path / "recipe.toml", "--model", MODELS / game / "base", "--out", run)

    env = MetaEpisodeEnv(game, prompt="plain", **rules)
    ours, theirs = [], []
    for number, group in enumerate(trained_on(run)):
        texts = (text for text, _ in group)

        def as_the_trainer_played(prompt, info, texts=texts):
            text = next(texts)
            assert text.startswith(prompt)
            return text.removeprefix(prompt)

        reset = {"seed": number, "options": {"luck": child_seed(0, "mage", 0, number)}}
        infos = [play_out(env, as_the_trainer_played, **reset)[-1] for _ in range(size)]
        assert next(texts, None) is None
        of = {key: [info[key] for info in infos] for key in infos[0]}
        advantages = credit.advantages(of["rewards"], of["steps"], **settings)
        terms = credit.round_terms(of["round_rewards"], of["rounds"], round_credit)
        ours.extend(np.concatenate(advantages) + np.concatenate(terms))
        theirs.extend(value for _, value in group)

    assert len(set(theirs)) > 10
    assert np.array(ours) / statistics.stdev(ours) == approx(theirs, abs=1e-12)
