"""Answers the bridge's requests for a game in Python. docs/bridge.md describes the protocol."""

from __future__ import annotations

import copy
import functools
import reprlib
from typing import Any, Callable, Dict, Mapping

from .interface import Game, GameError, GameLike, Reset, State, game

Message = Dict[str, Any]

MAX_REWARD = 1e15
_SEEDS = ("task", "split", "seat", "chance", "opponent")


def _factory(source: GameLike) -> Callable[[], Game]:
    """A function that makes the object for one meta-episode."""
    if isinstance(source, Game):
        return functools.partial(copy.deepcopy, source)
    if isinstance(source, type):
        if issubclass(source, Game):
            return source
    elif callable(source):
        return game()(source)
    raise GameError(
        f"{reprlib.repr(source)} is not a game; write a subclass of Game or a generator function, "
        "or use from_gymnasium, from_pettingzoo or from_openspiel"
    )


def _names(value: Any, what: str) -> list[str]:
    try:
        names = [] if isinstance(value, (str, set, frozenset)) else list(value)
        "".join(names)
    except TypeError:
        names = []
    # A set is refused because its order, and so the run, would change from one process to the next.
    if not names and not (hasattr(value, "__len__") and len(value) == 0):
        raise GameError(f"{what} is {reprlib.repr(value)}; it must be a list of str")
    return names


def _number(value: Any, what: str) -> float:
    # This accepts the numbers of NumPy and PyTorch too.
    if isinstance(value, (str, bytes)) or not hasattr(value, "__float__"):
        raise GameError(f"{what} is {reprlib.repr(value)}; it must be a number")
    if not -MAX_REWARD <= value <= MAX_REWARD:
        limit = f"finite, and from {-MAX_REWARD:g} to {MAX_REWARD:g}"
        raise GameError(f"{what} is {reprlib.repr(value)}; it must be {limit}")
    return float(value)


def _flag(value: Any, what: str) -> bool:
    if value not in (True, False):
        raise GameError(f"{what} is {reprlib.repr(value)}; it must be True or False")
    return bool(value)


def _state_reply(state: State) -> Message:
    if not isinstance(state, State):
        raise GameError(f"the answer is {reprlib.repr(state)}; it must be a State")
    if not isinstance(state.text, str):
        raise GameError(f"State.text is {reprlib.repr(state.text)}; it must be a str")
    reply = {
        "text": state.text,
        "legal": _names(state.legal, "State.legal"),
        "reward": _number(state.reward, "State.reward"),
        "done": _flag(state.done, "State.done"),
        "won": None if state.won is None else _flag(state.won, "State.won"),
    }
    if state.opponent_turn or state.opponent_text:
        reply["opponent_turn"] = _flag(state.opponent_turn, "State.opponent_turn")
        reply["opponent_text"] = str(state.opponent_text)
    return reply


class Host:
    """Holds a game's object for each open meta-episode, and passes it the requests."""

    def __init__(self, source: GameLike) -> None:
        self._make = _factory(source)
        # This object is asked about the game as a whole, and never plays.
        self._prototype = source if isinstance(source, Game) else self._make()
        self.name = self._prototype.name or type(self._prototype).__name__.lower()
        self._meta_episodes: dict[int, tuple[Game, dict[str, Any]]] = {}
        self._episodes: dict[int, Game] = {}
        self._protocol = 1

    def answer(self, request: Message) -> Message:
        """The reply to a request. An exception of the game passes through."""
        op = request["op"]
        if op == "step":
            state = self._episodes[request["id"]].step(request["action"])
        elif op == "reset":
            state = self._reset(request)
        elif op == "hello":
            return self._hello(request)
        elif op == "bounds":
            return self._bounds(request)
        else:
            raise GameError(f"the request {op!r} is not in the protocol")
        try:
            reply = _state_reply(state)
        except GameError as error:
            step = f"the action {request['action']!r}" if op == "step" else "reset"
            raise GameError(f"{self.name}, after {step}: {error}") from None
        if reply["done"]:
            del self._episodes[request["id"]]
            if self._protocol == 1:
                self._close(request["id"])
        return reply

    def close(self) -> None:
        """Closes every meta-episode that is still open."""
        for meta in list(self._meta_episodes):
            self._close(meta)

    def _close(self, meta: int) -> None:
        self._meta_episodes.pop(meta)[0].close()

    def _hello(self, request: Message) -> Message:
        it = self._prototype
        self._protocol = 2 if 2 in request.get("protocols", ()) else 1
        names = _names(it.opponents, f"{self.name}: opponents")
        held_out = _names(it.held_out, f"{self.name}: held_out")
        if names and self._protocol == 1:
            raise GameError(f"{self.name} names its opponents, which needs a newer mage")
        for name in held_out:
            if name not in names:
                raise GameError(f"{self.name}: held_out has {name!r}, which is not in opponents")
        # The values of a mapping may be the strategies themselves, which describe nothing.
        values = it.opponents if isinstance(it.opponents, Mapping) else {}
        about = {name: text for name, text in values.items() if isinstance(text, str)}
        return {
            "protocol": self._protocol,
            "name": self.name,
            "solo": it.solo,
            "rules": it.rules,
            "unit": it.unit,
            "playable": it.playable,
            "bounds": type(it).bounds is not Game.bounds,
            "opponents": [
                {"name": name, "about": about.get(name, ""), "held_out": name in held_out}
                for name in names
            ],
        }

    def _reset(self, request: Message) -> State:
        for closed in request.get("closed", ()):
            self._close(closed)
        meta = request["meta" if self._protocol == 2 else "id"]
        if meta not in self._meta_episodes:
            self._meta_episodes[meta] = (self._make(), {})
        instance, shared = self._meta_episodes[meta]
        self._episodes[request["id"]] = instance
        reset = Reset(
            **{key: request[key] for key in _SEEDS},
            episode=request.get("episode", 0),
            opponent_name=request.get("opponent_name") or "",
            person=request.get("person", False),
            shared=shared,
        )
        return instance.reset(reset)

    def _bounds(self, request: Message) -> Message:
        bounds: Any = self._prototype.bounds(request["opponents"], request["seats"])
        if bounds is None:
            return {}
        if not isinstance(bounds, (tuple, list)) or len(bounds) != 2:
            shown = reprlib.repr(bounds)
            raise GameError(f"{self.name}: bounds gave {shown}; it must give (floor, ceiling)")
        return {
            key: _number(value, f"{self.name}: the {key}")
            for key, value in zip(("floor", "ceiling"), bounds)
        }
