"""The default text of an observation or an action."""

from __future__ import annotations

import numbers
from typing import Any, Mapping

from ..interface import GameError

MAX_VALUES = 1000


def to_text(value: Any) -> str:
    """Writes a value of any Gymnasium space. Floats keep at least three significant digits."""
    count = _count(value)
    if count > MAX_VALUES:
        raise GameError(
            f"an observation has {count} values, and at most {MAX_VALUES} are written as text; "
            "pass describe=, a function from an observation to its text"
        )
    return _write(value, is_nested=False)


def _count(value: Any) -> int:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, (tuple, list)):
        return sum(map(_count, value))
    size = getattr(value, "size", 1)
    return size if isinstance(size, int) else 1


def _write(value: Any, is_nested: bool = True) -> str:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, str):
        return value
    if value is None:
        return "none"
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, float):
        # Adding 0 turns a negative zero into a plain one.
        return format(value + 0.0, ".0f" if 100 <= abs(value) < 1e9 else ".3g")
    if isinstance(value, Mapping):
        text = ", ".join(f"{key}: {_write(item)}" for key, item in value.items())
        return f"({text})" if is_nested else text
    if isinstance(value, (tuple, list)):
        text = " ".join(map(_write, value))
        return f"[{text}]" if is_nested else text
    raise GameError(
        f"an observation holds a {type(value).__name__}, which has no default text; "
        "pass describe=, a function from an observation to its text"
    )
