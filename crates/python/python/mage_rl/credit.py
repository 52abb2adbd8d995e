"""MAGE's rewards, returns and advantages on plain lists, computed by the trainer's own code.

A meta-episode is given as two lists, each with one entry for every episode that was played:

- `rewards` holds the episode's reward R(n).
- `steps` holds a list with one entry for each of the agent's steps. A move's entry is its
  observation without the memory, as any hashable value. If a note followed the episode, the last
  entry is None.

The last `info` of an environment in `mage_rl.envs` has both. Returns and advantages come as flat
lists, with one number for each step in the order played.

>>> rewards([-1, 0, 1])
[-1.0, 1.0, 1.0]
>>> steps = [["a", "b", None], ["a", "b", None], ["a", "b"]]
>>> [round(g, 6) for g in returns([-1, 0, 1], steps)]
[-0.099845, -0.1051, 1.4915, 1.4915, 1.57, 0.95, 0.95, 1.0]

Lists that are empty, do not match each other or hold a number that is not finite raise
`mage_rl.InputError`, which is a `ValueError`.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, Literal

from . import _native
from ._arguments import items, real, refuse, text, whole
from ._native import InputError

__all__ = ["Reward", "Steps", "advantages", "returns", "rewards", "round_terms"]

Reward = Literal["differential", "cumulative", "single", "final"]
"""How episode rewards become the rewards that training maximises.

`differential` pays D(1) = R(1) and D(n) = R(n) - R(n-1). `cumulative` pays R(n). `single` pays R(n)
and carries nothing over an episode boundary. With `final`, every step's return is R(N).
"""

Steps = Sequence[Sequence[Hashable | None]]
"""For each episode, the observation of each move, and then None if a note followed."""

# The variance of larger rewards could overflow.
_MAX_MAGNITUDE = 1e100

# The rounds' rewards, the observation and the round of each move, and whether a note followed.
_Episode = tuple[list[float], list[tuple[int, int]], bool]


def rewards(rewards: Sequence[float], *, reward: Reward = "differential") -> list[float]:
    """The reward on the last move of each episode. By default these sum to the last episode's."""
    episodes: list[_Episode] = [([it], [], False) for it in _numbers("rewards", rewards)]
    return _native.Credit(text("reward", reward)).rewards(episodes)


def returns(
    rewards: Sequence[float],
    steps: Steps,
    *,
    reward: Reward = "differential",
    gamma_step: float = 0.95,
    gamma_episode: float = 0.6,
) -> list[float]:
    """The return of each step of one meta-episode.

    Rewards are discounted by `gamma_step` inside an episode, and by `gamma_episode` across a
    boundary. A note takes the return of the first move after it.
    """
    credit = _native.Credit(text("reward", reward), *_discounts(gamma_step, gamma_episode))
    return credit.returns(_meta_episode("", rewards, steps, {}))


def advantages(
    rewards: Sequence[Sequence[float]],
    steps: Sequence[Steps],
    *,
    reward: Reward = "differential",
    gamma_step: float = 0.95,
    gamma_episode: float = 0.6,
    step_weight: float = 1.0,
    divide_by_std: bool = False,
    own_episode: bool = False,
) -> list[list[float]]:
    """GiGPO's advantage of each step, for each meta-episode of one group.

    The members of a group share a task, an opponent and their luck, so no baseline mixes
    opponents. They may differ in length. An advantage is the episode term, which is the
    meta-episode's reward minus the group's mean, plus `step_weight` times the step term, which is
    the step's return minus the mean of the group's steps with the same observation. The notes after
    episode n count as one observation. A `step_weight` of 0 gives GRPO.

    `divide_by_std` divides each term by its standard deviation. With `own_episode`, as in the
    paper's code, a move's episode term comes from the reward of its own episode.

    The trainer goes on to add `round_terms`, if its recipe has them, and to divide by the sample
    standard deviation of all the advantages in its batch.
    """
    credit = _native.Credit(
        text("reward", reward),
        *_discounts(gamma_step, gamma_episode),
        real("step_weight", step_weight, 0, 100),
        bool(divide_by_std),
        bool(own_episode),
    )
    observations: dict[Hashable, int] = {}
    group = [
        _meta_episode(place, own_rewards, own_steps, observations)
        for place, own_rewards, own_steps in _pairs("", rewards=rewards, steps=steps)
    ]
    return credit.advantages(group)


def round_terms(
    round_rewards: Sequence[Sequence[Sequence[float]]],
    rounds: Sequence[Sequence[Sequence[int | None]]],
    weights: Sequence[float],
) -> list[list[float]]:
    """A term that the trainer adds to `advantages` in a game of several rounds, such as hands.

    For each move of a group, it is the reward of the move's own round minus the group's mean for
    that round, times the weight of its episode. It is 0 for a note, and in an episode of one round.

    For each member and each episode, `round_rewards` has what each round added to the reward, and
    `rounds` has the round of each move, counted from 0, and then None if a note followed. `weights`
    has one number for each episode: a recipe's `early_round_credit`, and `round_credit` for the
    last.
    """
    group = [
        [_episode_of_rounds(*it) for it in _pairs(place, round_rewards=paid, rounds=made)]
        for place, paid, made in _pairs("", round_rewards=round_rewards, rounds=rounds)
    ]
    weights, longest = _numbers("weights", weights), max(map(len, group))
    if len(weights) < longest:
        raise refuse("weights", weights, f"a list with a weight for each of {longest} episodes")
    return _native.Credit("differential").round_terms(group, weights)


def _discounts(gamma_step: float, gamma_episode: float) -> tuple[float, float]:
    return real("gamma_step", gamma_step, 0, 1), real("gamma_episode", gamma_episode, 0, 1)


def _numbers(name: str, values: object) -> list[float]:
    return [_number(f"{name}[{index}]", value) for index, value in enumerate(items(name, values))]


def _pairs(place: str, **lists: object) -> Iterator[tuple[str, Any, Any]]:
    """Pairs up two lists of the same length. `place` is the indices that led to both of them."""
    first_name, second_name = (name + place for name in lists)
    first, second = (items(name + place, value) for name, value in lists.items())
    if len(first) != len(second):
        raise InputError(
            f"{first_name} has {len(first)} entries and {second_name} has {len(second)}; "
            "they must have as many"
        )
    return ((f"{place}[{index}]", value, second[index]) for index, value in enumerate(first))


def _split_off_note(name: str, steps: object) -> tuple[list[Any], bool]:
    """The entries of an episode's moves, and whether a note follows them."""
    moves = items(name, steps, may_be_empty=True)
    has_note = bool(moves) and moves[-1] is None
    moves = moves[: len(moves) - has_note]
    if any(move is None for move in moves):
        raise InputError(f"{name} has a None, which stands for a note, before its last entry")
    return moves, has_note


def _meta_episode(
    place: str, rewards: object, steps: object, observations: dict[Hashable, int]
) -> list[_Episode]:
    """Checks one meta-episode. `observations` numbers the distinct observations of its group."""
    episodes: list[_Episode] = []
    for at, reward, entries in _pairs(place, rewards=rewards, steps=steps):
        moves, has_note = _split_off_note(f"steps{at}", entries)
        try:
            numbered = [(observations.setdefault(move, len(observations)), 0) for move in moves]
        except TypeError:
            raise refuse(f"steps{at}", entries, "a list of hashable observations") from None
        episodes.append(([_number(f"rewards{at}", reward)], numbered, has_note))
    return episodes


def _episode_of_rounds(place: str, round_rewards: object, rounds: object) -> _Episode:
    paid = _numbers(f"round_rewards{place}", round_rewards)
    moves, has_note = _split_off_note(f"rounds{place}", rounds)
    checked = (whole(f"rounds{place}[{at}]", it, 0, len(paid) - 1) for at, it in enumerate(moves))
    return paid, [(0, number) for number in checked], has_note


def _number(name: str, value: object) -> float:
    return real(name, real(name, value), -_MAX_MAGNITUDE, _MAX_MAGNITUDE)
