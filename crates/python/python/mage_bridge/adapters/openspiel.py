"""OpenSpiel's games, in turn-based form."""

from __future__ import annotations

import difflib
import importlib
import random
import re
import reprlib
from collections import Counter
from contextlib import suppress
from typing import Any, Callable, Sequence

from ..interface import Episode, Game, GameError, Reset, State, game
from .environment import first_reset
from .library import require
from .opponents import Opponent, Opponents, Roster
from .prompter import MAX_STEPS, Prompter, check_max_steps
from .text import to_text

# These games draw their own chance outcomes, from one RNG that all of a game's states share.
_SELF_DEALING = ("bridge_uncontested_bidding", "negotiation", "tarok")


def from_openspiel(
    spiel: Any,
    *,
    name: str = "",
    opponents: Opponents | None = None,
    held_out: Sequence[str] = (),
    describe: Callable[[Any, int], str] | None = None,
    max_steps: int = MAX_STEPS,
    rules: str | None = None,
) -> type[Game]:
    """Makes a game of an OpenSpiel game. Simultaneous moves are made in turn, unseen.

    The agent's seat makes it player 0 or 1, and a hidden opponent plays all the others. The reward
    is the agent's return, which comes at the end.

        from_openspiel("kuhn_poker", opponents={"bets": lambda turn: 1, "random": "random"})

    Args:
        spiel: A name with any parameters, such as `goofspiel(num_cards=4)`, or a `pyspiel.Game`.
        name: The game's name. The default is `openspiel/` and its name in OpenSpiel.
        opponents: Maps names to policies, each a function from a `Turn` to an action. The built-in
            policies "random" and "habits" are the default, and can be given by name.
        held_out: The opponents that training leaves out by default.
        describe: Gives the text of a `pyspiel.State` for a player. The default is the observation
            string under perfect information, and otherwise the information state.
        max_steps: The agent's moves after which an episode is truncated.
        rules: The system prompt of a pretrained chat model.
    """
    loaded = SpielGame(spiel, describe, max_steps)
    roster = Roster(opponents, held_out)
    players = loaded.game.num_players()
    if players == 1 and (opponents is not None or held_out):
        raise GameError(f"{loaded.name} has one player, so it takes no opponents")

    def openspiel_game(reset: Reset) -> Episode:
        return loaded.play(reset, roster.start(reset))

    return game(
        name=name or loaded.name,
        opponents=roster.descriptions if players > 1 else (),
        held_out=held_out,
        solo=players == 1,
        playable=players == 2,
        rules=rules,
    )(openspiel_game)


class SpielGame:
    """A loaded game, which plays any number of episodes side by side."""

    def __init__(
        self,
        source: Any,
        describe: Callable[[Any, int], str] | None = None,
        max_steps: int = MAX_STEPS,
    ) -> None:
        check_max_steps(max_steps)
        self._pyspiel = pyspiel = require("pyspiel", "run pip install open_spiel")
        if isinstance(source, str):
            self._title, loaded = source, _load(pyspiel, source)
        elif isinstance(source, pyspiel.Game):
            self._title, loaded = re.sub(r"\(\)$", "", str(source)), source
        else:
            raise GameError(f"{reprlib.repr(source)} is not a game's name or a pyspiel.Game")
        self.name = f"openspiel/{self._title}"
        self.game = self._turn_based(loaded)
        self._deals_itself = any(name in _SELF_DEALING for name in _names_in(self._title))
        self._view = describe or _default_view(self.name, self.game)
        self._max_steps = max_steps
        # Starting one episode now finds most games that cannot be played before a run begins.
        reset = first_reset()
        try:
            next(self.play(reset, Opponent("random", "random", reset)))
        except pyspiel.SpielError as error:
            cause = "it does not list its legal actions" if "LegalActions" in str(error) else ""
            raise GameError(f"{self.name} cannot be played: {cause or error}") from None

    def play(self, reset: Reset, opponent: Opponent | None) -> Episode:
        """Plays an episode. With no opponent, the caller makes every move, and chance's too."""
        state, seat = self._initial_state(reset.chance), reset.seat % self.game.num_players()
        chance_rng, prompter = random.Random(reset.chance), Prompter(self._max_steps)
        while not state.is_terminal():
            player = state.current_player()
            if opponent is not None and state.is_chance_node():
                outcomes, probabilities = zip(*state.chance_outcomes())
                state.apply_action(chance_rng.choices(outcomes, probabilities)[0])
                continue
            legal = state.legal_actions()
            if opponent is None or player == seat or reset.person:
                # A game from an EFG file lists an action twice if two branches share a name.
                legal = list(dict.fromkeys(legal))
            if opponent is None or player == seat:
                names = _action_names(state, player, legal)
                chosen = yield from prompter.ask_agent(self._view(state, seat), names)
            elif reset.person:
                names = _action_names(state, player, legal)
                chosen = yield from prompter.ask_person(self._view(state, player), names)
            else:
                chosen = legal.index(opponent.choose(state, player, legal))
            if chosen is None:
                break
            state.apply_action(legal[chosen])
        persons_text = self._view(state, 1 - seat) if reset.person else ""
        text, reward = self._view(state, seat), state.returns()[seat]
        yield State(text, reward=reward, done=True, opponent_text=persons_text)

    def _turn_based(self, loaded: Any) -> Any:
        kind = loaded.get_type()
        if kind.dynamics == kind.Dynamics.MEAN_FIELD:
            raise GameError(
                f"{self.name} cannot be played: it is a mean-field game, which needs the "
                "distribution of a whole population at each step"
            )
        is_simultaneous = kind.dynamics == kind.Dynamics.SIMULTANEOUS
        return self._pyspiel.convert_to_turn_based(loaded) if is_simultaneous else loaded

    def _initial_state(self, seed: int) -> Any:
        if not self._deals_itself:
            return self.game.new_initial_state()
        # A game of its own makes an episode's deal depend on its seed, and not on other episodes.
        parameters = _seeded(self._pyspiel.game_parameters_from_string(self._title), seed)
        loaded = self._pyspiel.load_game(parameters.pop("name"), parameters)
        return self._turn_based(loaded).new_initial_state()


def _names_in(title: str) -> list[str]:
    """The names of a game and of any games in its parameters."""
    return [title.partition("(")[0], *re.findall(r"=(\w+)\(", title)]


def _load(pyspiel: Any, title: str) -> Any:
    # The games that are written in Python register themselves when they are imported.
    for package in ("open_spiel.python.games", "open_spiel.python.mfg.games"):
        if not set(_names_in(title)) <= set(pyspiel.registered_names()):
            with suppress(ImportError):
                importlib.import_module(package)
    kinds = {kind.short_name: kind for kind in pyspiel.registered_games()}
    for name in _names_in(title):
        if name not in kinds:
            similar = difflib.get_close_matches(name.lower(), kinds) or [
                "kuhn_poker",
                "tic_tac_toe",
            ]
            raise GameError(f"OpenSpiel has no game {name!r}; try {' or '.join(similar)}")
    try:
        return pyspiel.load_game(title)
    except (pyspiel.SpielError, IndexError) as error:
        name = _names_in(title)[0]
        names = ", ".join(kinds[name].parameter_specification)
        advice = f"; give its parameters as {name}(KEY=VALUE,…), from {names}" if names else ""
        cause = " ".join(str(error).split())
        raise GameError(f"OpenSpiel cannot load {title!r} ({cause}){advice}") from None


def _seeded(parameters: dict[str, Any], seed: int) -> dict[str, Any]:
    """The parameters, with `seed` added to the `rng_seed` of each game that deals for itself."""
    seeded: dict[str, Any] = {
        key: _seeded(value, seed) if isinstance(value, dict) else value
        for key, value in parameters.items()
    }
    if seeded.get("name") in _SELF_DEALING:
        seeded["rng_seed"] = (seeded.get("rng_seed", 0) + seed) % 2**31
    return seeded


def _default_view(name: str, loaded: Any) -> Callable[[Any, int], str]:
    kind = loaded.get_type()
    is_perfect = kind.information == kind.Information.PERFECT_INFORMATION
    if kind.provides_information_state_string and not (
        is_perfect and kind.provides_observation_string
    ):
        return lambda state, player: str(state.information_state_string(player))
    if kind.provides_observation_string or _has_observation_string(loaded):
        return lambda state, player: str(state.observation_string(player))
    # The whole state may be shown only if no part of it is secret.
    if is_perfect:
        return lambda state, _: str(state)
    if kind.provides_information_state_tensor:
        return lambda state, player: to_text(state.information_state_tensor(player))
    if kind.provides_observation_tensor:
        return lambda state, player: to_text(state.observation_tensor(player))
    raise GameError(
        f"{name} does not say what a player sees; pass describe=, a function from a state and a "
        "player to text"
    )


def _has_observation_string(loaded: Any) -> bool:
    """Some games have one though their type says that they do not."""
    try:
        loaded.new_initial_state().observation_string(0)
    except (RuntimeError, AttributeError):
        return False
    return True


def _action_names(state: Any, player: int, legal: Sequence[int]) -> list[str]:
    """OpenSpiel's names, on one line each. A name that would be ambiguous gets its number."""
    names = [state.action_to_string(player, action) for action in legal]
    names = [" ".join(name.split()) if "\n" in name else name for name in names]
    counts = Counter(names)
    return [
        f"{name} #{action}" if counts[name] > 1 or name.endswith("[") else name
        for name, action in zip(names, legal)
    ]
