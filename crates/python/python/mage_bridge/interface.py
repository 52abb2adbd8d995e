"""The interface that a game in Python implements: a class, or a generator function."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Callable, Generator, Mapping, Sequence, Type, Union


class GameError(ValueError):
    """A game broke the rules of this interface, or did not answer in time."""


@dataclass
class Reset:
    """What a game is told when an episode starts. Draw everything random from its seeds."""

    task: int
    """The seed of whatever stays hidden and fixed through the meta-episode."""
    split: str
    """`train`, `validation`, `test` or `ood`."""
    seat: int
    """0 if the agent moves first, and 1 if it moves second."""
    chance: int
    """The seed of this episode's chance events. Under `retry` it repeats."""
    opponent: int
    """The seed of the opponent's random choices in this episode."""
    episode: int = 0
    """The episode's number in its meta-episode, counted from 0."""
    opponent_name: str = ""
    """Which of the game's `opponents` to play. It is empty if the game names none."""
    person: bool = False
    """Whether a person has the opponent's seat, which happens only in a `playable` game."""
    shared: dict[str, Any] = field(default_factory=dict)
    """A dictionary that lasts through the meta-episode, for the game's own use."""


@dataclass
class State:
    """What a game answers to `reset` and to `step`."""

    text: str
    """The new text that the agent sees."""
    legal: Sequence[str] = field(default_factory=list)
    """The actions to choose among. The agent completes one that ends with `[` in its own words."""
    reward: float = 0.0
    """The agent's reward for this step. An episode's reward is the sum."""
    done: bool = False
    won: bool | None = None
    """With `done`, whether the episode succeeded. By default, whether its reward is above 0."""
    opponent_turn: bool = False
    """Whether the next action is the person's, and `legal` holds theirs. See `Reset.person`."""
    opponent_text: str = ""
    """The new text that the person sees."""


Episode = Generator[State, str, None]
"""An episode as a generator, which yields each state and is sent each action."""

if TYPE_CHECKING:
    BoundsFunction = Callable[[dict[str, float], list[int]], Union[tuple[float, float], None]]


class Game:
    """A game, as a class with the methods `reset` and `step`.

    Many meta-episodes are played side by side, and each gets an object of its own: a new instance
    of a class, or a deep copy of an instance. So attributes last through a meta-episode, and no
    longer. Keep large data in the class, or outside it.
    """

    name: str = ""
    """A model refuses to play a game of another name. The default is the class's, in lower case."""
    opponents: Sequence[str] | Mapping[str, object] = ()
    """The names of the hidden opponents. In a mapping, a value that is a str is a description."""
    held_out: Sequence[str] = ()
    """The opponents that are left out of `pool`, which is what training draws from by default."""
    solo: bool = False
    """Whether this is a single-agent world, which makes `retry` the default protocol."""
    playable: bool = False
    """Whether `mage play` can seat a person as the opponent. See `State.opponent_turn`."""
    unit: str = "reward"
    """What tables call a score."""
    rules: str | None = None
    """The system prompt of a pretrained chat model."""

    def reset(self, reset: Reset) -> State:
        """Starts an episode, and returns its first state."""
        raise GameError(f"{type(self).__name__} needs a method reset(self, reset)")

    def step(self, action: str) -> State:
        """Plays one of the last state's legal actions, and returns the next state."""
        raise GameError(f"{type(self).__name__} needs a method step(self, action)")

    def bounds(self, opponents: dict[str, float], seats: list[int]) -> tuple[float, float] | None:
        """The floor and the ceiling of an episode's reward, if they are known.

        `opponents` gives the probability of each name, and the agent takes each of `seats` equally
        often. The floor is the best mean reward of a policy that ignores who the opponent is, and
        the ceiling is that of the best response to each.
        """
        return None

    def close(self) -> None:
        """Called when this object's meta-episode is no longer needed, whether it ended or not."""


class GeneratorGame(Game):
    """A game whose episodes are the generators that `play` returns."""

    _episode: Episode | None = None

    def play(self, reset: Reset) -> Episode:
        raise NotImplementedError

    def reset(self, reset: Reset) -> State:
        self._episode = self.play(reset)
        if not isinstance(self._episode, Generator):
            kind, self._episode = type(self._episode).__name__, None
            raise GameError(f"{self.name} returned a {kind}; it must yield each State")
        return self._resume(None)

    def step(self, action: str) -> State:
        return self._resume(action)

    def close(self) -> None:
        if self._episode is not None:
            self._episode.close()

    def _resume(self, action: Any) -> State:
        assert self._episode is not None
        try:
            state = self._episode.send(action)
        except StopIteration:
            raise GameError(f"{self.name} ended before it yielded a State with done=True") from None
        if getattr(state, "done", False):
            self._episode.close()
        return state


def game(
    *,
    name: str = "",
    opponents: Sequence[str] | Mapping[str, object] = (),
    held_out: Sequence[str] = (),
    bounds: BoundsFunction | None = None,
    solo: bool = False,
    playable: bool = False,
    unit: str = "reward",
    rules: str | None = None,
) -> Callable[[Callable[[Reset], Episode]], type[Game]]:
    """Turns a generator function into a `Game`, whose attributes are these arguments.

    The function takes a `Reset`, yields each `State`, and is sent each action. It needs this
    decorator only if it sets an argument.
    """
    attributes: dict[str, Any] = {
        "name": name,
        "opponents": opponents,
        "held_out": held_out,
        "solo": solo,
        "playable": playable,
        "unit": unit,
        "rules": rules,
    }
    if bounds is not None:
        attributes["bounds"] = staticmethod(bounds)

    def decorate(play: Callable[[Reset], Episode]) -> type[Game]:
        title = getattr(play, "__name__", "game")
        own = {"name": name or title.lower(), "play": staticmethod(play), "__doc__": play.__doc__}
        return type(title, (GeneratorGame,), {**attributes, **own})

    return decorate


GameLike = Union[Game, Type[Game], Callable[[Reset], Episode]]
"""A `Game`, its class, or a generator function."""
