"""Play against a trained agent, from the opponent's seat."""

import os
import warnings
from typing import Literal, SupportsIndex

from . import _native
from ._arguments import MAX_SEED, find_move, illegal_move, real, text, whole
from ._native import InputError

__all__ = ["Match"]


class Match:
    """One meta-episode of a built-in two-player game, in which the caller is the opponent.

    The agent makes its moves and writes its notes whenever it is its turn, so the match is always
    either done or waiting for the caller. Other Python threads run while the model does.

    >>> match = Match("kuhn", episodes=2, hands=4)
    >>> while not match.done:
    ...     match.play(0)
    >>> len(match.rewards), len(match.notes)
    (2, 1)

    Args:
        game: The name of a built-in two-player game.
        model: The folder of a run or of a saved model. The default is the game's shipped model.
        episodes: The number of episodes, from 1 to 100.
        hands: The rounds in an episode, from 1 to 20, in a game that has rounds. The default is 6.
        seed: Decides the deals and the agent's sampling, as in `mage play`.
        seat: The agent's seat.
        temperature: The sampling temperature, from 0 to 10. The default is the model's own.
    """

    def __init__(
        self,
        game: str,
        model: str | os.PathLike[str] | None = None,
        episodes: int = 3,
        hands: int | None = None,
        seed: int = 0,
        *,
        seat: Literal["first", "second"] = "first",
        temperature: float | None = None,
    ) -> None:
        settings = {
            "game": text("game", game),
            "model": None if model is None else text("model", model),
            "episodes": whole("episodes", episodes, 1, 100),
            "hands": None if hands is None else whole("hands", hands, 1, 20),
            "seed": whole("seed", seed, 0, MAX_SEED),
            "seat": text("seat", seat),
            "temperature": None if temperature is None else real("temperature", temperature, 0, 10),
        }
        self._match = _native.Match(settings)
        self._let_the_agent_play()

    @property
    def done(self) -> bool:
        """Whether the last episode is over."""
        self._let_the_agent_play()
        return not self._match.legal()

    @property
    def legal(self) -> list[str]:
        """The caller's legal moves. The list is empty once the match is done."""
        self._let_the_agent_play()
        return self._match.legal()

    @property
    def text(self) -> list[str]:
        """For each episode so far, what a person in the caller's seat has seen of it."""
        return self._match.text()

    @property
    def agent_moves(self) -> list[int]:
        """The agent's moves in all episodes so far, each as an index into its own legal moves.

        Where moves are simultaneous, a move is listed only once its round is over.
        """
        return self._match.agent_moves()

    @property
    def expectations(self) -> list[list[float]]:
        """For each round that is over, the probability that the model gave each of your moves.

        The list is empty unless moves are simultaneous, as in `rps`.
        """
        return self._match.expectations()

    @property
    def rewards(self) -> list[float]:
        """The agent's reward in each finished episode."""
        return self._match.rewards()

    @property
    def notes(self) -> list[str]:
        """The note that the agent wrote after each finished episode but the match's last."""
        return self._match.notes()

    def play(self, action: SupportsIndex | str) -> None:
        """Plays a move, given as an index into `legal` or as its text, and lets the agent reply.

        An illegal move raises `InputError` and changes nothing.
        """
        self._let_the_agent_play()
        legal = self._match.legal()
        if not legal:
            raise InputError("the match is done, so no move can be played")
        index = find_move(action, legal)
        if index is None:
            raise illegal_move(action, legal)
        self._match.play_opponent(index)
        self._let_the_agent_play()

    def _let_the_agent_play(self) -> None:
        # Ctrl-C can stop this loop between two steps, and the next call then takes it up again.
        while self._match.step_agent():
            pass
        for warning in self._match.take_warnings():
            warnings.warn(warning, stacklevel=3)
