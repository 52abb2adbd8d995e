"""Checks of arguments, whose errors name the argument at fault."""

import math
import numbers
import operator
import os
import reprlib
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

from ._native import InputError

MAX_SEED = 2**64 - 1


def refuse(name: str, value: object, wanted: str) -> InputError:
    """Makes the error for an argument that is not what is `wanted`."""
    return InputError(f"{name} is {reprlib.repr(value)}; it must be {wanted}")


def as_index(value: Any) -> int | None:
    """The value of a Python or NumPy integer, or None for anything else, a bool included."""
    try:
        return None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        return None


def whole(name: str, value: object, least: int, most: int) -> int:
    """Checks an integer, whose bounds are inclusive."""
    number = as_index(value)
    if number is None or not least <= number <= most:
        raise refuse(name, value, f"a whole number from {least} to {most}")
    return number


def real(name: str, value: object, least: float = -math.inf, most: float = math.inf) -> float:
    """Checks a finite number, whose bounds are inclusive."""
    try:
        number = float(value) if isinstance(value, numbers.Real) else math.nan
    except OverflowError:
        number = math.inf
    if not (math.isfinite(number) and least <= number <= most):
        bounded = f"a number from {least:g} to {most:g}"
        raise refuse(name, value, bounded if math.isfinite(most) else "a finite number")
    return number


def text(name: str, value: object) -> str:
    """Checks a name or a path."""
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(value, str):
        raise refuse(name, value, "a string")
    return value


def one_of(name: str, value: object, choices: Sequence[str]) -> str:
    """Checks one of a few names, in any letter case."""
    choice = text(name, value).strip().lower()
    if choice not in choices:
        raise refuse(name, value, f"one of: {', '.join(choices)}")
    return choice


def items(name: str, value: Any, *, may_be_empty: bool = False) -> list[Any]:
    """Checks a list. A tuple or an array will do, but not a string or anything unordered."""
    is_list = isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0
    if not is_list or isinstance(value, str | bytes | Mapping | Set):
        raise refuse(name, value, "a list")
    listed = list(value)
    if not listed and not may_be_empty:
        raise InputError(f"{name} is empty")
    return listed


def find_move(action: object, legal: Sequence[str]) -> int | None:
    """The index of a move that is given by its index or its text, or None if it is not legal.

    Letter case, and the spaces, quotes and full stops around the text, do not matter.
    """
    if not isinstance(action, str):
        index = as_index(action)
        if index is None:
            raise refuse("the action", action, "a string, or an index into the legal moves")
        return index if 0 <= index < len(legal) else None
    if action in legal:
        return legal.index(action)
    said, *moves = (move.strip(" \t\r\n\"'`*.,>").lower() for move in (action, *legal))
    return moves.index(said) if said in moves else None


def illegal_move(action: object, legal: Sequence[str]) -> InputError:
    """Makes the error for a move that is not legal."""
    choices = ", ".join(f"{index} ({move!r})" for index, move in enumerate(legal))
    return InputError(f"{reprlib.repr(action)} is not a legal move; choose one of: {choices}")
