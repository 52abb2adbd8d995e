"""Serves a game over standard input and output, to a `mage` command that started this process."""

from __future__ import annotations

import json
import os
import sys
import traceback
from typing import Callable

from .host import Host
from .interface import GameLike


def serve(game: GameLike) -> None:
    """Serves the game until the input ends, for `mage --game "bridge:python3 THIS_SCRIPT"`."""
    load_and_serve(lambda: game)


def load_and_serve(load: Callable[[], GameLike]) -> None:
    """Serves the game that `load` returns. What it prints or raises does not break the protocol."""
    # Standard output is reserved for replies, so redirect whatever Python or C libraries print.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    host = None
    for line in sys.stdin.buffer:
        try:
            host = host or Host(load())
            reply = json.dumps(host.answer(json.loads(line)))
        except Exception as error:
            if not isinstance(error, (ImportError, ValueError)):
                traceback.print_exc()
            reply = json.dumps({"error": f"{type(error).__name__}: {error}"})
        print(reply, file=replies, flush=True)
    if host is not None:
        host.close()
